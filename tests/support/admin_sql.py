"""A test's own connection to PostgreSQL, to look at or change what the services stored."""

from contextlib import asynccontextmanager

import psycopg


class AdminSql:
    def __init__(self, connection):
        self._connection = connection

    async def execute(self, query, *values):
        return await self._connection.execute(query, values or None)

    async def fetch(self, query, *values):
        return await (await self.execute(query, *values)).fetchall()

    async def value(self, query, *values):
        [(value,)] = await self.fetch(query, *values)
        return value


@asynccontextmanager
async def admin_sql(url):
    connection = await psycopg.AsyncConnection.connect(url, autocommit=True)
    try:
        yield AdminSql(connection)
    finally:
        await connection.close()
