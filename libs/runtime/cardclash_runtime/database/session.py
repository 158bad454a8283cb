"""The settings under which every statement runs, with or without a pooler such as PgBouncer."""

from typing import Any

import psycopg
from psycopg.types.string import TextLoader

from cardclash_runtime.database import arrays
from cardclash_runtime.database.driver import Driver

STATEMENT_TIMEOUT_S = 10
# Above the number of statements that any service has, so that none is prepared twice.
_MAX_PREPARED = 500

# On a machine with no tzdata, the only zone that PostgreSQL knows by name is GMT.
# A pooler keeps this one setting for each of its clients.
_TIME_ZONE = """
    DO $$ BEGIN SET timezone = 'UTC';
    EXCEPTION WHEN invalid_parameter_value THEN SET timezone = 'GMT'; END $$"""
_SETTINGS = (
    "jit = off",
    # A frozen process must not keep its row locks.
    "idle_in_transaction_session_timeout = '5s'",
    f"statement_timeout = '{STATEMENT_TIMEOUT_S}s'",
    # Only a warning tells of a commit that the synchronous standby does not have.
    "client_min_messages = notice",
)
_BACKEND = "SELECT pg_backend_pid()"


async def set_up(driver: Driver, lock_timeout_s: float) -> None:
    """After connecting, so that a URL's own `options` hold too."""
    driver.adapters.register_loader("uuid", TextLoader)
    arrays.register(driver.adapters)
    settings = [*_SETTINGS, *([f"lock_timeout = '{lock_timeout_s}s'"] if lock_timeout_s else [])]
    # A pooler makes up the process id that it gives at log-in.
    if await (await driver.execute(_BACKEND)).fetchone() == (driver.info.backend_pid,):
        await driver.execute(";".join([_TIME_ZONE, *(f"SET {each}" for each in settings)]))
        driver.prepare_threshold, driver.prepared_max = 0, _MAX_PREPARED
    else:
        # It may give each transaction another session, and nothing tells whether it will.
        driver.local_settings = "".join(f"; SET LOCAL {each}" for each in settings)
        await driver.begin()
        await driver.execute(_TIME_ZONE)
        await driver.commit()


def keeps_sessions(one: psycopg.Connection[Any], other: psycopg.Connection[Any]) -> bool:
    """Whether two idle connections to one address each have a session of their own."""
    first, again, others = (each.execute(_BACKEND).fetchone() for each in (one, one, other))
    return first == again != others
