"""Finds the server that can commit, and follows it through a fail-over.

A server that hangs resets no connection, and looks just like a slow statement. So while a caller
is kept waiting, a spare connection asks where the URL leads now. Only if that is another server,
and it can commit, are the connections to the old one cut.
"""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from datetime import datetime
from functools import partial
from typing import Any
from weakref import WeakSet

import psycopg
from psycopg.conninfo import conninfo_attempts_async, conninfo_to_dict

from cardclash_runtime.database import session
from cardclash_runtime.database.driver import Driver
from cardclash_runtime.database.failures import NO_STANDBY
from cardclash_runtime.database.hosts import first_to_accept

_CONNECT_TIMEOUT_S = 3
_CHECK_TIMEOUT_S = 5
_SLOW_S = 1.0
_WATCH_S = 0.5
# A server that is only overloaded must not be given a stream of log-ins too.
_REST_S = 2.0

# Not `target_session_attrs`: PgBouncer answers that from the first server that it ever met.
_ASK = """
    SELECT pg_postmaster_start_time(), current_setting('transaction_read_only')::boolean,
        current_setting('synchronous_standby_names') <> ''"""
# A commit whose wait for the standby was cut short is visible, though a fail-over would lose it.
# A retry would find it done, and say so. This commit ends only once the standby has all before it.
# It must write, or it would not wait. A session that waits outlives its client: hence the lock,
# without which they would pile up until the server had no connection left.
_AWAIT_STANDBY = """
    SET LOCAL lock_timeout = '1s';
    SELECT pg_advisory_xact_lock(hashtext('cardclash.standby'), 0);
    SELECT pg_logical_emit_message(true, 'cardclash', '')"""


class Primary:
    def __init__(self, url: str, service: str, lock_timeout_s: float) -> None:
        self._url = url
        self._service = service
        self._lock_timeout_s = lock_timeout_s
        self._started_at: datetime | None = None  # which tells one server from another
        self._address: tuple[Any, ...] = ()
        self._drivers: WeakSet[Driver] = WeakSet()  # to that server
        self._waiting_since_s: dict[object, float] = {}  # the oldest first
        self._answered_s = 0.0
        self._alarm: asyncio.TimerHandle | None = None
        self._looking: asyncio.Task[None] | None = None

    def close(self) -> None:
        for work in (self._alarm, self._looking):
            if work:
                work.cancel()
        self._alarm = None

    async def connect(self, *, only_to_look: bool = False) -> Driver:
        defaults = {
            "connect_timeout": _CONNECT_TIMEOUT_S,
            "application_name": f"cardclash-{self._service}",
        }
        options: dict[str, Any] = defaults | conninfo_to_dict(self._url)
        hosts = await conninfo_attempts_async(options | {"client_encoding": "UTF8"})
        hosts.sort(key=lambda host: _address(host) != self._address)
        host, driver = await first_to_accept(hosts, partial(self._try, only_to_look))
        self._address = _address(host)
        return driver

    async def _try(self, only_to_look: bool, host: dict[str, Any]) -> Driver:
        driver = await Driver.connect(**host, autocommit=True, prepare_threshold=None)
        try:
            driver.heed_the_server()
            async with _in_time("the server does not answer"):
                await session.set_up(driver, self._lock_timeout_s)
            await self.check(driver, only_to_look)
        except BaseException:
            driver.close_now()
            raise
        return driver

    async def check(self, driver: Driver, only_to_look: bool = False) -> None:
        """Raises unless its server can commit, and all that can be read there is durable."""
        driver.is_in_doubt = False
        async with _in_time("the server does not answer"):
            answer = await driver.execute(_ASK, prepare=False)
            [(started_at, is_read_only, has_standby)] = await answer.fetchall()
        if is_read_only:
            raise psycopg.OperationalError("the server is read-only")
        is_another = started_at != self._started_at
        if has_standby and (is_another or not only_to_look):
            await _await_standby(driver)
        if started_at != self._started_at:
            for old in set(self._drivers) - {driver}:
                old.cut()
            self._started_at = started_at
            self._drivers.clear()
        self._drivers.add(driver)

    def doubt(self) -> None:
        """After a failure that may have left a commit half done: check each connection anew."""
        for driver in self._drivers:
            driver.is_in_doubt = True

    def begin_wait(self) -> object:
        wait = object()
        self._waiting_since_s[wait] = time.monotonic()
        if self._alarm is None:
            self._alarm = asyncio.get_running_loop().call_later(_SLOW_S, self._watch)
        return wait

    def end_wait(self, wait: object) -> None:
        del self._waiting_since_s[wait]

    def note_answer(self) -> None:
        self._answered_s = time.monotonic()

    def _watch(self) -> None:
        self._alarm = None
        if not self._waiting_since_s:
            return
        self._alarm = asyncio.get_running_loop().call_later(_WATCH_S, self._watch)
        silent_since_s = max(self._answered_s, next(iter(self._waiting_since_s.values())))
        is_silent = time.monotonic() - silent_since_s >= _SLOW_S
        if is_silent and self._drivers and (self._looking is None or self._looking.done()):
            self._looking = asyncio.create_task(self._look())

    async def _look(self) -> None:
        # The callers who are waiting report the outage.
        with suppress(psycopg.Error, OSError):
            await (await self.connect(only_to_look=True)).close()
            await asyncio.sleep(_REST_S)


def _address(host: dict[str, Any]) -> tuple[Any, ...]:
    return host.get("host"), host.get("hostaddr"), host.get("port")


async def _await_standby(driver: Driver) -> None:
    try:
        async with _in_time(NO_STANDBY):
            await driver.execute(_AWAIT_STANDBY, prepare=False)
    except psycopg.errors.LockNotAvailable:
        raise psycopg.OperationalError(NO_STANDBY) from None


@asynccontextmanager
async def _in_time(otherwise: str) -> AsyncIterator[None]:
    try:
        async with asyncio.timeout(_CHECK_TIMEOUT_S):
            yield
    except TimeoutError:
        raise psycopg.OperationalError(otherwise) from None
