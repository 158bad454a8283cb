import asyncio

import pytest

from cardclash_runtime.database import Database
from cardclash_runtime.errors import ApiError, UnavailableError
from tests.support.players import eventually
from tests.support.stack import Servers

BACKEND = "SELECT pg_backend_pid()"


@pytest.fixture(scope="module")
def servers():
    with Servers() as servers:
        yield servers


@pytest.fixture
async def db(servers):
    db = Database(servers.database_url("wallet"), "wallet", connections=2)
    yield db
    db.close()


async def test_many_callers_share_the_few_connections(db):
    assert len(set(await asyncio.gather(*(db.value(BACKEND) for _ in range(50))))) == 2


async def test_a_caller_waits_only_so_long_for_a_connection(db):
    async with db.connection(), db.connection():
        with pytest.raises(UnavailableError):
            async with db.connection(timeout_s=0.01):
                pass
    assert await db.value("SELECT 1") == 1


async def test_a_refusal_keeps_its_connection(db):
    before = await db.value(BACKEND)
    with pytest.raises(ApiError, match="no coins"):
        async with db.transaction():
            raise ApiError("INSUFFICIENT_FUNDS", "no coins")
    assert await db.value(BACKEND) == before


async def test_a_connection_in_the_middle_of_something_is_not_used_again(db):
    async with db.connection() as sql:
        in_transaction = await sql.fetchval(BACKEND)
        await sql.execute("BEGIN")
    in_statement = await db.value(BACKEND)
    with pytest.raises(UnavailableError):
        async with db.connection(timeout_s=0.05) as sql:
            await sql.execute("SELECT pg_sleep(5)")
    assert len({in_transaction, in_statement, await db.value(BACKEND)}) == 3


async def test_a_connection_that_the_server_closed_while_idle_costs_no_error(db, servers):
    async with db.connection() as sql:
        before = await sql.fetchval(BACKEND)
    servers.admin_sql("SELECT pg_terminate_backend(%s)", before)

    async def is_noticed():
        return sql.is_closed()

    await eventually(is_noticed)
    assert await db.value(BACKEND) != before


async def test_connections_left_idle_are_closed(db, monkeypatch):
    async with db.connection() as first, db.connection() as second:
        pass
    monkeypatch.setattr("cardclash_runtime.database._MAX_IDLE_S", -1)
    assert await db.value("SELECT 1") == 1
    assert first.is_closed() and second.is_closed()
