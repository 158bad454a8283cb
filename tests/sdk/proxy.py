"""A TCP proxy on loopback whose connections a test can cut."""

import asyncio
from contextlib import suppress


class Proxy:
    def __init__(self, target):
        self._host, self._port = target.rsplit(":", 1)
        self._writers = []
        self.refusing = False
        # While set, the client's bytes get through and the server's are lost.
        self.losing_replies = False

    async def __aenter__(self):
        self._server = await asyncio.start_server(self._serve, "127.0.0.1", 0)
        self.address = f"127.0.0.1:{self._server.sockets[0].getsockname()[1]}"
        return self

    async def __aexit__(self, *exception):
        self._server.close()
        self.cut()

    def cut(self):
        self.losing_replies = False
        while self._writers:
            self._writers.pop().transport.abort()

    async def _serve(self, client_reader, client_writer):
        if self.refusing:
            client_writer.close()
            return
        server_reader, server_writer = await asyncio.open_connection(self._host, self._port)
        self._writers += [client_writer, server_writer]
        with suppress(asyncio.CancelledError):
            await asyncio.gather(
                _pump(client_reader, server_writer, lambda: False),
                _pump(server_reader, client_writer, lambda: self.losing_replies),
            )


async def _pump(reader, writer, is_lost):
    with suppress(ConnectionError):
        while data := await reader.read(65536):
            if not is_lost():
                writer.write(data)
    writer.close()
