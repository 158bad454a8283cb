"""PostgreSQL. Any failure that a retry could cure comes out as UnavailableError.

The driver is asyncpg: see "Choices" in docs/architecture.md. UUIDs go in and out as strings.
"""

import asyncio
from collections.abc import AsyncIterator, Iterable, Sequence
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING, Any, TypeAlias

import asyncpg
from asyncpg import exceptions as pg

from cardclash_runtime.errors import ApiError, UnavailableError

if TYPE_CHECKING:
    Connection: TypeAlias = asyncpg.pool.PoolConnectionProxy[asyncpg.Record]
else:
    Connection = asyncpg.Connection
Row: TypeAlias = asyncpg.Record

TIMEOUT_S = 10
CONNECT_TIMEOUT_S = 3

_SESSION = {
    "timezone": "UTC",
    "jit": "off",
    # A frozen process must not keep its row locks.
    "idle_in_transaction_session_timeout": "5s",
    "statement_timeout": f"{TIMEOUT_S}s",
}

_PASSING = (
    OSError,  # includes TimeoutError
    pg.PostgresConnectionError,
    pg.OperatorInterventionError,
    pg.TransactionRollbackError,
    pg.InsufficientResourcesError,
    pg.InvalidTransactionStateError,
    pg.LockNotAvailableError,
    pg.InternalClientError,
)


class Database:
    def __init__(self, pool: "asyncpg.Pool[Row]") -> None:
        self._pool = pool

    @classmethod
    async def open(cls, url: str, name: str, connections: int) -> "Database":
        """Connections are made as they are needed, so this works while the server is away."""
        pool = await asyncpg.create_pool(
            url,
            min_size=0,
            max_size=connections,
            timeout=CONNECT_TIMEOUT_S,
            server_settings={"application_name": f"cardclash-{name}", **_SESSION},
            init=_read_uuids_as_text,
            reset=_keep_session,
        )
        return cls(pool)

    def close(self) -> None:
        self._pool.terminate()

    @asynccontextmanager
    async def connection(self, timeout_s: float = TIMEOUT_S) -> AsyncIterator[Connection]:
        try:
            async with asyncio.timeout(timeout_s):
                connection = await self._pool.acquire()
                try:
                    yield connection
                except ApiError:
                    raise
                except pg.PostgresError as error:
                    # It quotes the row, which may be a live match's, and errors get logged.
                    error.detail = None
                    raise
                except BaseException as error:
                    # It may be in the middle of a statement, on a server that never answers.
                    if _drop(connection) and isinstance(error, pg.InterfaceError):
                        raise ConnectionResetError("the connection was closed") from error
                    raise
                finally:
                    await self._pool.release(connection)
        except _PASSING as error:
            raise UnavailableError("the database is not answering") from error

    @asynccontextmanager
    async def transaction(
        self, mode: str = "", timeout_s: float = TIMEOUT_S
    ) -> AsyncIterator[Connection]:
        """Commits at the end of the block. After UnavailableError it may or may not have."""
        async with self.connection(timeout_s) as connection:
            await connection.execute(f"BEGIN {mode}")
            try:
                yield connection
            except (ApiError, pg.PostgresError):
                await connection.execute("ROLLBACK")
                raise
            await connection.execute("COMMIT")

    async def fetch(self, query: str, *args: Any) -> list[Row]:
        async with self.connection() as connection:
            return await connection.fetch(query, *args)

    async def fetch_one(self, query: str, *args: Any) -> Row | None:
        rows = await self.fetch(query, *args)
        return rows[0] if rows else None

    async def value(self, query: str, *args: Any) -> Any:
        row = await self.fetch_one(query, *args)
        return None if row is None else row[0]


def columns(rows: Iterable[Sequence[Any]], count: int) -> list[tuple[Any, ...]]:
    """Rows as one array for each of `count` columns, to pass to `unnest`."""
    return list(zip(*rows, strict=True)) or [()] * count


def _drop(connection: Connection) -> bool:
    """Close it at once, and say whether it was closed already."""
    try:
        was_closed = connection.is_closed()
        connection.terminate()
    except pg.InterfaceError:  # the pool takes back a connection that the server has closed
        return True
    return was_closed


async def _read_uuids_as_text(connection: "asyncpg.Connection[Row]") -> None:
    await connection.set_type_codec("uuid", schema="pg_catalog", encoder=str, decoder=str)


async def _keep_session(connection: "asyncpg.Connection[Row]") -> None:
    """Nothing here changes a session, so asyncpg's reset would be a wasted round trip."""
