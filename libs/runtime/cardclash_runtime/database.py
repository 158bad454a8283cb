"""PostgreSQL. Any failure that a retry could cure comes out as UnavailableError.

The driver is asyncpg: see "Choices" in docs/architecture.md. UUIDs go in and out as strings.
"""

import asyncio
import time
from collections.abc import AsyncIterator, Iterable, Sequence
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING, Any, TypeAlias

import asyncpg
from asyncpg import exceptions as pg

from cardclash_runtime.errors import ApiError, UnavailableError

if TYPE_CHECKING:
    Connection: TypeAlias = asyncpg.Connection[asyncpg.Record]
else:
    Connection = asyncpg.Connection
Row: TypeAlias = asyncpg.Record

TIMEOUT_S = 10
CONNECT_TIMEOUT_S = 3
# A firewall may have forgotten a connection that has been idle for longer.
_MAX_IDLE_S = 200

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
    """Connections are made as they are needed, so this can be built while the server is away.

    asyncpg's pool would start a task and a timer for each use, a third of a small query's cost.
    """

    def __init__(self, url: str, name: str, connections: int) -> None:
        self._url = url
        self._session = {"application_name": f"cardclash-{name}", **_SESSION}
        self._room = asyncio.Semaphore(connections)
        self._idle: list[tuple[Connection, float]] = []

    def close(self) -> None:
        while self._idle:
            self._idle.pop()[0].terminate()

    async def _take(self) -> Connection:
        while self._idle and time.monotonic() - self._idle[0][1] > _MAX_IDLE_S:
            self._idle.pop(0)[0].terminate()
        while self._idle:
            connection, _ = self._idle.pop()
            if not connection.is_closed():
                return connection
        connection = await asyncpg.connect(
            self._url, timeout=CONNECT_TIMEOUT_S, server_settings=self._session
        )
        try:
            await connection.set_type_codec("uuid", schema="pg_catalog", encoder=str, decoder=str)
        except BaseException:
            connection.terminate()
            raise
        return connection

    @asynccontextmanager
    async def connection(self, timeout_s: float = TIMEOUT_S) -> AsyncIterator[Connection]:
        try:
            async with asyncio.timeout(timeout_s), self._room:
                connection = await self._take()
                try:
                    yield connection
                except ApiError:
                    raise
                except pg.PostgresError as error:
                    # It quotes the row, which may be a live match's, and errors get logged.
                    error.detail = None
                    raise
                except BaseException as error:
                    if isinstance(error, pg.InterfaceError) and connection.is_closed():
                        raise ConnectionResetError("the connection was closed") from error
                    # It may be in the middle of a statement, on a server that never answers.
                    connection.terminate()
                    raise
                finally:
                    if connection.is_closed() or connection.is_in_transaction():
                        connection.terminate()
                    else:
                        self._idle.append((connection, time.monotonic()))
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
