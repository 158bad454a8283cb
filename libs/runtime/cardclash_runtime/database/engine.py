"""The SQLAlchemy engine and its pool: how a connection is made, and when it is given up."""

import select
import time
from collections import defaultdict
from functools import cached_property, partial
from typing import Any, TypeVar

import psycopg
from psycopg import waiting
from psycopg.abc import PQGen
from psycopg.conninfo import conninfo_to_dict
from psycopg.rows import namedtuple_row
from psycopg.types.string import TextLoader
from sqlalchemy import event
from sqlalchemy.exc import DisconnectionError
from sqlalchemy.ext.asyncio import AsyncEngine, create_async_engine
from sqlalchemy.pool import ConnectionPoolEntry

from cardclash_runtime.database import arrays

T = TypeVar("T")

STATEMENT_TIMEOUT_S = 10
CONNECT_TIMEOUT_S = 3
# A firewall may have forgotten a connection that has been idle for longer.
_MAX_IDLE_S = 200
# Above the number of statements that any service has, so that none is prepared twice.
_MAX_PREPARED = 500

# Set after connecting, so that a URL's own `options` hold too.
_SESSION = f"""
    -- On a machine with no tzdata, the only zone that PostgreSQL knows by name is GMT.
    DO $$ BEGIN SET timezone = 'UTC';
    EXCEPTION WHEN invalid_parameter_value THEN SET timezone = 'GMT'; END $$;
    SET jit = off;
    -- A frozen process must not keep its row locks.
    SET idle_in_transaction_session_timeout = '5s';
    SET statement_timeout = '{STATEMENT_TIMEOUT_S}s'"""


class Driver(psycopg.AsyncConnection[Any]):
    @cached_property
    def cursors(self) -> defaultdict[str, psycopg.AsyncCursor[Any]]:
        """One for each statement: a cursor that repeats its last keeps what it worked out."""
        return defaultdict(partial(self.cursor, row_factory=namedtuple_row))

    async def wait(self, gen: PQGen[T], interval: float = 1, timeout: float | None = None) -> T:
        # When cancelled, psycopg's own spends up to 10 s asking a server that may be frozen to
        # stop the statement. We close the connection instead, so that a timeout is a bound.
        return await waiting.wait_async(gen, self.pgconn.socket, interval, timeout)


def create_engine(url: str, service: str, connections: int, lock_timeout_s: float) -> AsyncEngine:
    engine = create_async_engine(
        "postgresql+psycopg://",
        # The URL goes to libpq as it is: SQLAlchemy's parser takes only some of libpq's forms.
        async_creator=partial(_connect, url, service, lock_timeout_s),
        pool_size=connections,
        max_overflow=0,
        pool_use_lifo=True,
        # A single statement needs no BEGIN and COMMIT, which would triple its round trips.
        isolation_level="AUTOCOMMIT",
        skip_autocommit_rollback=True,
        pool_reset_on_return=None,
        use_native_hstore=False,
        # A parameter may be a live match's seed.
        hide_parameters=True,
    )
    event.listen(engine.sync_engine, "checkin", _note_return)
    event.listen(engine.sync_engine, "checkout", _refuse_if_stale)
    return engine


async def _connect(url: str, service: str, lock_timeout_s: float) -> Driver:
    defaults = {"connect_timeout": CONNECT_TIMEOUT_S, "application_name": f"cardclash-{service}"}
    options: dict[str, Any] = defaults | conninfo_to_dict(url) | {"client_encoding": "UTF8"}
    driver = await Driver.connect(**options, autocommit=True, prepare_threshold=0)
    try:
        driver.prepared_max = _MAX_PREPARED
        driver.adapters.register_loader("uuid", TextLoader)
        arrays.register(driver.adapters)
        await driver.execute(_SESSION, prepare=False)
        if lock_timeout_s:
            await driver.execute(f"SET lock_timeout = '{lock_timeout_s}s'", prepare=False)
    except BaseException:
        await driver.close()
        raise
    return driver


def _note_return(_: object, entry: ConnectionPoolEntry) -> None:
    entry.info["idle_since_s"] = time.monotonic()


def _refuse_if_stale(_: object, entry: ConnectionPoolEntry, __: object) -> None:
    """The pool then makes a new one. Unlike a ping, this costs no round trip."""
    if "idle_since_s" not in entry.info:
        return
    assert entry.driver_connection
    # All that a server says to an idle connection is that it is closing it.
    socket = select.poll()
    socket.register(entry.driver_connection.fileno(), select.POLLIN)
    if socket.poll(0) or time.monotonic() - entry.info["idle_since_s"] > _MAX_IDLE_S:
        raise DisconnectionError
