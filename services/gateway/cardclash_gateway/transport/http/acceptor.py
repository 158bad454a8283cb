"""Accepts connections many at a time.

uvloop takes one for each turn of its loop. When a lost gateway's clients all arrive, turns are
long, and seated players would wait in the kernel's queue until they had forfeited.
"""

import asyncio
import select
import socket
import ssl
from collections.abc import Callable
from contextlib import suppress

import structlog

_BACKLOG = 65_535  # the kernel lowers it to net.core.somaxconn
# Each brings a millisecond of work. Far more would make turns so long that calls time out.
_PER_TURN = 32
_REST_WHEN_OUT_OF_FILES_S = 1.0

log = structlog.get_logger()


class Acceptor:
    def __init__(
        self,
        listener: socket.socket,
        protocol: Callable[[], asyncio.Protocol],
        tls: ssl.SSLContext | None,
        note_delay: Callable[[float], None],
    ) -> None:
        """`note_delay` is told for how long connections have been left waiting."""
        self._listener = listener
        self._protocol = protocol
        self._tls = tls
        self._note_delay = note_delay
        self._loop = asyncio.get_running_loop()
        self._backlog_since_s: float | None = None
        self._starting: set[asyncio.Task[None]] = set()
        listener.setblocking(False)

    def start(self) -> None:
        if self._listener.fileno() != -1:
            self._listener.listen(_BACKLOG)
            self._loop.add_reader(self._listener.fileno(), self._accept)

    def close(self) -> None:
        self._loop.remove_reader(self._listener.fileno())
        self._listener.close()

    def _accept(self) -> None:
        now_s = self._loop.time()
        if self._backlog_since_s is None:
            self._backlog_since_s = now_s
        self._note_delay(now_s - self._backlog_since_s)
        self._accept_some()
        waiting = select.poll()
        waiting.register(self._listener, select.POLLIN)
        if not waiting.poll(0):
            self._backlog_since_s = None

    def _accept_some(self) -> None:
        for _ in range(_PER_TURN):
            try:
                connection, _ = self._listener.accept()
            except BlockingIOError:
                return
            except ConnectionError:
                continue
            except OSError as error:
                log.warning("cannot accept connections", cause=error.strerror)
                self._loop.remove_reader(self._listener.fileno())
                self._loop.call_later(_REST_WHEN_OUT_OF_FILES_S, self.start)
                return
            task = self._loop.create_task(self._serve(connection))
            self._starting.add(task)
            task.add_done_callback(self._starting.discard)

    async def _serve(self, connection: socket.socket) -> None:
        # A peer may be gone already, or fail its TLS handshake.
        with suppress(OSError):
            await self._loop.connect_accepted_socket(self._protocol, connection, ssl=self._tls)
