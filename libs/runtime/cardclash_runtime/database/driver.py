"""psycopg's connection, waiting in a way that is cheap and can be cut short."""

import asyncio
import select
import time
from collections import defaultdict
from functools import cached_property, partial
from typing import Any, TypeVar

import psycopg
from psycopg.abc import PQGen
from psycopg.rows import namedtuple_row
from psycopg.waiting import Ready, Wait

T = TypeVar("T")

# A firewall may have forgotten a connection that has been idle for longer.
_MAX_IDLE_S = 200


class Driver(psycopg.AsyncConnection[Any]):
    """psycopg's own `wait` has the loop start and stop watching the socket for each statement,
    which is a quarter of a small one's CPU. When cancelled, it also spends up to 10 s asking a
    server that may be frozen to stop. We close the connection instead, so a timeout is a bound.
    """

    _watched: tuple[asyncio.AbstractEventLoop, int] | None = None
    _ready: asyncio.Future[Ready] | None = None
    _used_at_s = 0.0

    @cached_property
    def cursors(self) -> defaultdict[str, psycopg.AsyncCursor[Any]]:
        """One for each statement: a cursor that repeats its last keeps what it worked out."""
        return defaultdict(partial(self.cursor, row_factory=namedtuple_row))

    def is_stale(self) -> bool:
        """Ask while it is idle. Unlike a ping, this costs no round trip."""
        if self.closed or time.monotonic() - self._used_at_s > _MAX_IDLE_S:
            return True
        # As a former primary is made, to fence it. The server reports this unasked.
        if self.pgconn.parameter_status(b"default_transaction_read_only") == b"on":
            return True
        # All that a server says to an idle connection is that it is closing it.
        socket = select.poll()
        socket.register(self.fileno(), select.POLLIN)
        return bool(socket.poll(0))

    async def wait(self, gen: PQGen[T], interval: float = 1, timeout: float | None = None) -> T:
        try:
            wanted = next(gen)
            while True:
                wanted = gen.send(await self._until_ready(wanted))
        except StopIteration as done:
            result: T = done.value
            return result
        finally:
            self._used_at_s = time.monotonic()
            # libpq closes a socket that has failed, and its number will be used again.
            if self.closed:
                self._stop_watching()

    async def close(self) -> None:
        self._stop_watching()
        await super().close()

    async def _until_ready(self, wanted: Wait) -> Ready:
        if self._watched is None:
            self._watched = loop, socket = asyncio.get_running_loop(), self.fileno()
            loop.add_reader(socket, self._wake, Ready.R)
        loop, socket = self._watched
        self._ready = loop.create_future()
        if writing := wanted & Wait.W:
            loop.add_writer(socket, self._wake, Ready.W)
        try:
            return await self._ready
        finally:
            self._ready = None
            if writing:
                loop.remove_writer(socket)

    def _wake(self, ready: Ready) -> None:
        if self._ready is None:
            self._stop_watching()  # or the loop would spin on what nobody reads
        elif not self._ready.done():
            self._ready.set_result(ready)

    def _stop_watching(self) -> None:
        if self._watched:
            loop, socket = self._watched
            self._watched = None
            loop.remove_reader(socket)
