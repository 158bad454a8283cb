"""psycopg's connection, waiting in a way that is cheap and can be cut short."""

import asyncio
import select
import socket
import time
from collections import defaultdict
from contextlib import suppress
from functools import cached_property, partial
from typing import Any, TypeVar

import psycopg
from psycopg.abc import PQGen
from psycopg.errors import Diagnostic
from psycopg.rows import namedtuple_row
from psycopg.waiting import Ready, Wait

T = TypeVar("T")

# A firewall may have forgotten a connection that has been idle for longer.
_MAX_IDLE_S = 200
_READ_ONLY = b"default_transaction_read_only"


class Driver(psycopg.AsyncConnection[Any]):
    """psycopg's own `wait` has the loop start and stop watching the socket for each statement,
    which is a quarter of a small one's CPU. When cancelled, it also spends up to 10 s asking a
    server that may be frozen to stop. We close the connection instead, so a timeout is a bound.
    """

    _watched: tuple[asyncio.AbstractEventLoop, int] | None = None
    _ready: asyncio.Future[Ready] | None = None
    _used_at_s = 0.0
    _read_only_at_first: bytes | None = None
    _standby_was_skipped = False
    is_in_doubt = False
    # Behind a pooler, what each transaction must set for itself.
    local_settings = ""

    def heed_the_server(self) -> None:
        """Call it once, on connecting."""
        self._read_only_at_first = self.pgconn.parameter_status(_READ_ONLY)
        self.add_notice_handler(self._on_notice)

    def _on_notice(self, notice: Diagnostic) -> None:
        # A commit whose wait for the standby is cancelled succeeds, with only this warning.
        if notice.source_function == "SyncRepWaitForLSN":
            self._standby_was_skipped = True

    async def begin(self, mode: str = "") -> None:
        await self.execute(f"BEGIN {mode}{self.local_settings}", prepare=False)

    @cached_property
    def cursors(self) -> defaultdict[str, psycopg.AsyncCursor[Any]]:
        """One for each statement: a cursor that repeats its last keeps what it worked out."""
        return defaultdict(partial(self.cursor, row_factory=namedtuple_row))

    def is_stale(self) -> bool:
        """Ask while it is idle. Unlike a ping, this costs no round trip."""
        if self.closed or time.monotonic() - self._used_at_s > _MAX_IDLE_S:
            return True
        # As a former primary is made, to fence it. The server reports this unasked.
        if self.pgconn.parameter_status(_READ_ONLY) != self._read_only_at_first:
            return True
        # All that a server says to an idle connection is that it is closing it.
        incoming = select.poll()
        incoming.register(self.fileno(), select.POLLIN)
        return bool(incoming.poll(0))

    def cut(self) -> None:
        """As if the server had closed it: a statement in flight fails, and an idle one is stale."""
        if not self.closed:
            with suppress(OSError), socket.socket(fileno=socket.dup(self.fileno())) as copy:
                copy.shutdown(socket.SHUT_RDWR)

    async def wait(self, gen: PQGen[T], interval: float = 1, timeout: float | None = None) -> T:
        try:
            wanted = next(gen)
            while True:
                wanted = gen.send(await self._until_ready(wanted))
        except StopIteration as done:
            if self._standby_was_skipped:
                self._standby_was_skipped = False
                raise psycopg.OperationalError("a commit did not wait for the standby") from None
            result: T = done.value
            return result
        except psycopg.InternalError as error:
            # A server that says why it hangs up gives a COMMIT "2 results", which psycopg so names.
            if self.closed and error.sqlstate is None:
                raise psycopg.OperationalError("the server has closed the connection") from None
            raise
        finally:
            self._used_at_s = time.monotonic()
            # libpq closes a socket that has failed, and its number will be used again.
            if self.closed:
                self._stop_watching()

    async def close(self) -> None:
        self._stop_watching()
        await super().close()

    def close_now(self) -> None:
        self._stop_watching()
        self.pgconn.finish()

    async def _until_ready(self, wanted: Wait) -> Ready:
        if self._watched is None:
            self._watched = loop, fd = asyncio.get_running_loop(), self.fileno()
            loop.add_reader(fd, self._wake, Ready.R)
        loop, fd = self._watched
        self._ready = loop.create_future()
        if writing := wanted & Wait.W:
            loop.add_writer(fd, self._wake, Ready.W)
        try:
            return await self._ready
        finally:
            self._ready = None
            if writing:
                loop.remove_writer(fd)

    def _wake(self, ready: Ready) -> None:
        if self._ready is None:
            self._stop_watching()  # or the loop would spin on what nobody reads
        elif not self._ready.done():
            self._ready.set_result(ready)

    def _stop_watching(self) -> None:
        if self._watched:
            loop, fd = self._watched
            self._watched = None
            loop.remove_reader(fd)
