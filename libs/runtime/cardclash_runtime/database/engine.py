"""The SQLAlchemy engine and its pool: how a connection is made, and when it is given up."""

from functools import partial
from typing import Any

from psycopg.conninfo import conninfo_to_dict
from psycopg.types.string import TextLoader
from sqlalchemy import event
from sqlalchemy.exc import DisconnectionError
from sqlalchemy.ext.asyncio import AsyncEngine, create_async_engine
from sqlalchemy.pool import ConnectionPoolEntry

from cardclash_runtime.database import arrays
from cardclash_runtime.database.driver import Driver

STATEMENT_TIMEOUT_S = 10
CONNECT_TIMEOUT_S = 3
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
    event.listen(engine.sync_engine, "checkout", _refuse_if_stale)
    return engine


async def _connect(url: str, service: str, lock_timeout_s: float) -> Driver:
    defaults = {
        "connect_timeout": CONNECT_TIMEOUT_S,
        "application_name": f"cardclash-{service}",
        # A standby answers too, and a service that kept it would never find the new primary.
        "target_session_attrs": "read-write",
    }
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


def _refuse_if_stale(_: object, entry: ConnectionPoolEntry, __: object) -> None:
    """The pool then makes a new one."""
    assert isinstance(entry.driver_connection, Driver)
    if entry.info.get("used") and entry.driver_connection.is_stale():
        raise DisconnectionError
    entry.info["used"] = True
