"""Runs statements on PostgreSQL.

Any failure that a retry could cure comes out as UnavailableError, and any other as psycopg's own
error, such as `psycopg.errors.UniqueViolation`. A row is read by name, as `row.match_id`.
"""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any, TypeAlias

import psycopg
from psycopg.pq import TransactionStatus
from sqlalchemy.exc import DBAPIError
from sqlalchemy.ext.asyncio import AsyncConnection

from cardclash_runtime.database.driver import Driver
from cardclash_runtime.database.engine import create_engine
from cardclash_runtime.database.failures import is_passing, outage, without_values
from cardclash_runtime.database.primary import Primary
from cardclash_runtime.database.session import STATEMENT_TIMEOUT_S
from cardclash_runtime.database.statements import Precompiled, Statement
from cardclash_runtime.errors import UnavailableError

Row: TypeAlias = Any


class Sql(ABC):
    """What a store runs its statements on: the Database, or one Connection in a transaction."""

    @abstractmethod
    async def fetch(self, statement: Statement, /, **binds: Any) -> list[Row]:
        """The rows that the statement returns, if any."""

    async def execute(self, statement: Statement, /, **binds: Any) -> None:
        await self.fetch(statement, **binds)

    async def fetch_one(self, statement: Statement, /, **binds: Any) -> Row | None:
        rows = await self.fetch(statement, **binds)
        return rows[0] if rows else None

    async def value(self, statement: Statement, /, **binds: Any) -> Any:
        row = await self.fetch_one(statement, **binds)
        return None if row is None else row[0]


class Connection(Sql):
    def __init__(self, pooled: AsyncConnection) -> None:
        assert pooled.sync_connection
        driver = pooled.sync_connection.connection.driver_connection
        assert isinstance(driver, Driver)
        self.driver = driver
        self._pooled = pooled

    async def fetch(self, statement: Statement, /, **binds: Any) -> list[Row]:
        driver = self.driver
        if driver.local_settings and driver.pgconn.transaction_status == TransactionStatus.IDLE:
            async with self.transaction():
                return await self.fetch(statement, **binds)
        if isinstance(statement, Precompiled):
            cursor = driver.cursors[statement.text]
            await cursor.execute(statement.text, statement.values(binds))
            return [] if cursor.rownumber is None else await cursor.fetchall()
        try:
            result = await self._pooled.execute(statement, binds)
        except DBAPIError as error:
            raise _of_the_driver(error) from None
        return list(result) if result.returns_rows else []

    @asynccontextmanager
    async def transaction(self, mode: str = "") -> AsyncIterator[None]:
        await self.driver.begin(mode)
        try:
            yield
        except Exception:
            if self.driver.pgconn.transaction_status in _CAN_ROLL_BACK:
                await self.driver.rollback()
            raise
        await self.driver.commit()

    async def give_back(self) -> None:
        await self._pooled.close()

    async def discard(self) -> None:
        await self.driver.close()
        await self._pooled.invalidate()
        await self._pooled.close()


class Database(Sql):
    """Connections are made as they are needed, so this can be built while the server is away."""

    def __init__(self, url: str, service: str, connections: int, lock_timeout_s: float = 0) -> None:
        self._primary = Primary(url, service, lock_timeout_s)
        self._engine = create_engine(self._primary.connect, connections)
        # Going to the pool costs more than a small statement, so the last connection stays out.
        self._at_hand: Connection | None = None
        self._waiting_for_pool = 0

    async def close(self) -> None:
        self._primary.close()
        if connection := self._at_hand:
            self._at_hand = None
            await connection.give_back()
        await self._engine.dispose()

    @asynccontextmanager
    async def connection(self, timeout_s: float = STATEMENT_TIMEOUT_S) -> AsyncIterator[Connection]:
        wait = self._primary.begin_wait()
        try:
            async with asyncio.timeout(timeout_s):
                connection = await self._take()
                try:
                    if connection.driver.is_in_doubt:
                        await self._primary.check(connection.driver)
                    yield connection
                    self._primary.note_answer()
                except (psycopg.Error, asyncio.CancelledError) as error:
                    if not isinstance(error, psycopg.Error) or is_passing(error):
                        self._primary.doubt()
                    raise
                finally:
                    await self._release(connection)
        except OSError as error:  # includes TimeoutError
            raise UnavailableError("the database is not answering") from error
        except psycopg.Error as error:
            if is_passing(without_values(error)):
                raise outage(error) from error
            raise
        finally:
            self._primary.end_wait(wait)

    async def _take(self) -> Connection:
        connection, self._at_hand = self._at_hand, None
        if connection and not connection.driver.is_stale():
            return connection
        self._waiting_for_pool += 1
        try:
            if connection:
                await connection.discard()
            return Connection(await self._engine.connect())
        except DBAPIError as error:
            raise _of_the_driver(error) from None
        finally:
            self._waiting_for_pool -= 1

    async def _release(self, connection: Connection) -> None:
        # It may be in the middle of a statement, on a server that never answers.
        if connection.driver.pgconn.transaction_status != TransactionStatus.IDLE:
            await connection.discard()
        elif self._at_hand or self._waiting_for_pool:
            await connection.give_back()
        else:
            self._at_hand = connection

    @asynccontextmanager
    async def transaction(
        self, mode: str = "", timeout_s: float = STATEMENT_TIMEOUT_S
    ) -> AsyncIterator[Connection]:
        """Commits at the end of the block. After UnavailableError it may or may not have."""
        async with self.connection(timeout_s) as connection, connection.transaction(mode):
            yield connection

    async def fetch(self, statement: Statement, /, **binds: Any) -> list[Row]:
        async with self.connection() as connection:
            return await connection.fetch(statement, **binds)


_CAN_ROLL_BACK = (TransactionStatus.INTRANS, TransactionStatus.INERROR)


def _of_the_driver(error: DBAPIError) -> psycopg.Error:
    assert isinstance(error.orig, psycopg.Error)
    return without_values(error.orig)
