"""A loopback TCP proxy whose open connections can be made to fail. New ones work while `is_up`."""

import ctypes
import socket
import struct
import threading
from contextlib import suppress
from urllib.parse import urlsplit

_SO_ATTACH_FILTER = 26
_KEEP_NOTHING = ctypes.create_string_buffer(struct.pack("HBBI", 0x06, 0, 0, 0))  # BPF: ret #0


class _Link:
    def __init__(self, client, server, carries_websockets):
        self._carries_websockets = carries_websockets
        self.client, self.server = client, server
        self.carrying = True
        for source, sink in ((client, server), (server, client)):
            threading.Thread(target=self._carry, args=(source, sink), daemon=True).start()

    def _carry(self, source, sink):
        with suppress(OSError):
            while data := source.recv(65536):
                if not self._carries_websockets and b"\r\nUpgrade: websocket" in data:
                    break
                if self.carrying:
                    sink.sendall(data)
        if self.carrying:
            self.close()

    def close(self):
        for end in (self.client, self.server):
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)
            end.close()


class Network:
    def __init__(self, url):
        self._target = urlsplit(url).hostname, urlsplit(url).port
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._links = []
        # Or a connection that is being accepted would escape a fault.
        self._linking = threading.Lock()
        self.is_up = True
        self.carries_websockets = True
        self.url = f"http://127.0.0.1:{self._listener.getsockname()[1]}"
        threading.Thread(target=self._accept, daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()
        self.close_connections()

    def _accept(self):
        with suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                with self._linking:
                    if self.is_up:
                        server = socket.create_connection(self._target)
                        self._links.append(_Link(client, server, self.carries_websockets))
                    else:
                        client.close()

    def swallow(self):
        """Half open: the proxy's TCP acknowledges what each end sends, and passes nothing on."""
        with self._linking:
            for link in self._links:
                link.carrying = False

    def go_silent(self):
        """A dead network: what the server sends is dropped before TCP, so no ACK, FIN or RST."""
        self.swallow()
        program = struct.pack("HP", 1, ctypes.addressof(_KEEP_NOTHING))
        for link in self._links:
            link.server.setsockopt(socket.SOL_SOCKET, _SO_ATTACH_FILTER, program)

    def close_connections(self):
        with self._linking:
            while self._links:
                self._links.pop().close()
