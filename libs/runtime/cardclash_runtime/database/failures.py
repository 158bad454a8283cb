"""Tells the database's failures that a retry could cure from the ones that it cannot."""

import re
from collections.abc import Callable

import psycopg

from cardclash_runtime.errors import UnavailableError

# Told each passing failure, on any of this process's connections.
observers: list[Callable[[psycopg.Error], None]] = []

NO_STANDBY = "commits are waiting for a synchronous standby"

# By SQLSTATE, because a read-only server and an idle transaction's timeout are InternalError.
_PASSING = (
    "08",  # connection exception
    "25",  # invalid transaction state
    "40",  # transaction rollback, as for a deadlock
    "42501",  # insufficient privilege: no request's fault, and a GRANT cures it
    "53",  # insufficient resources
    "55P03",  # lock not available
    "57",  # operator intervention, which includes the statement timeout
)

# libpq gives no SQLSTATE for a connection that failed.
_REFUSED = re.compile(
    r'password authentication failed.*|no password supplied|(database|role) ".*" does not exist'
    r"|no pg_hba.conf entry.*|role .* is not permitted to log in|permission denied for database.*"
    r"|invalid .* value.*|(definition of service|service file) .* not found"
    # PgBouncer's.
    r"|SASL authentication failed|no such (database|user).*|unsupported startup parameter.*"
    r"|transaction blocks not allowed in statement pooling mode"
)


def is_passing(error: psycopg.Error) -> bool:
    if error.sqlstate is None:
        return isinstance(error, psycopg.OperationalError)
    return error.sqlstate.startswith(_PASSING)


def is_disk_full(error: psycopg.Error) -> bool:
    if error.sqlstate is None:
        return "No space left on device" in str(error)
    return isinstance(error, psycopg.errors.DiskFull)


def lacks_standby(error: BaseException | None) -> bool:
    return isinstance(error, psycopg.OperationalError) and NO_STANDBY in str(error)


def outage(error: psycopg.Error) -> UnavailableError:
    """What callers are told of a passing failure."""
    for observe in observers:
        observe(error)
    if is_disk_full(error) or isinstance(error, psycopg.errors.InsufficientPrivilege):
        return UnavailableError("the server cannot save anything just now")
    return UnavailableError("the database is not answering")


def without_values(error: psycopg.Error) -> psycopg.Error:
    """Its detail quotes the row, which may be a live match's, and errors get logged."""
    error.args = (error.diag.message_primary or " ".join(str(error).split()),)
    return error


def why_refused(error: BaseException | None) -> str | None:
    """What is wrong with the URL, if `error` is a failure to connect that waiting will not cure."""
    if isinstance(error, psycopg.errors.InsufficientPrivilege):
        return str(error)
    found = isinstance(error, psycopg.OperationalError) and _REFUSED.search(str(error))
    return found[0] if found else None
