"""The SQLAlchemy engine and its pool, and when the pool gives a connection up."""

from collections.abc import Awaitable, Callable

from sqlalchemy import event
from sqlalchemy.exc import DisconnectionError
from sqlalchemy.ext.asyncio import AsyncEngine, create_async_engine
from sqlalchemy.pool import ConnectionPoolEntry

from cardclash_runtime.database.driver import Driver


def create_engine(connect: Callable[[], Awaitable[Driver]], connections: int) -> AsyncEngine:
    engine = create_async_engine(
        "postgresql+psycopg://",
        # The URL goes to libpq as it is: SQLAlchemy's parser takes only some of libpq's forms.
        async_creator=connect,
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


def _refuse_if_stale(_: object, entry: ConnectionPoolEntry, __: object) -> None:
    """The pool then makes a new one."""
    assert isinstance(entry.driver_connection, Driver)
    if entry.info.get("used") and entry.driver_connection.is_stale():
        raise DisconnectionError
    entry.info["used"] = True
