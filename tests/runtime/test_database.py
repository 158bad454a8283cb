import asyncio
import signal
import traceback
from select import select as readable
from urllib.parse import quote, urlsplit

import psutil
import psycopg
import pytest
from sqlalchemy import BigInteger, LargeBinary, Text, bindparam, func, select, text

from cardclash_runtime.database.connections import Database
from cardclash_runtime.database.statements import ID, Precompiled, Rows
from cardclash_runtime.errors import ApiError, UnavailableError
from cardclash_runtime.ids import new_id
from tests.support.players import eventually

BACKEND = select(func.pg_backend_pid())


@pytest.fixture
async def db(servers):
    db = Database(servers.database_url("wallet"), "wallet", connections=2)
    yield db
    await db.close()


@pytest.fixture(params=[lambda statement: statement, Precompiled], ids=["plain", "precompiled"])
def built(request):
    return request.param


async def test_many_callers_share_the_few_connections(db):
    assert len(set(await asyncio.gather(*(db.value(BACKEND) for _ in range(50))))) == 2


async def test_a_caller_waits_only_so_long_for_a_connection(db):
    async with db.connection(), db.connection():
        with pytest.raises(UnavailableError):
            async with db.connection(timeout_s=0.01):
                pass
    assert await db.value(select(1)) == 1


async def test_a_refusal_keeps_its_connection(db):
    before = await db.value(BACKEND)
    with pytest.raises(ApiError, match="no coins"):
        async with db.transaction():
            raise ApiError("INSUFFICIENT_FUNDS", "no coins")
    assert await db.value(BACKEND) == before


async def test_a_connection_in_the_middle_of_something_is_not_used_again(db, built):
    async with db.connection() as sql:
        in_transaction = await sql.value(BACKEND)
        await sql.execute(text("BEGIN"))
    in_statement = await db.value(BACKEND)
    with pytest.raises(UnavailableError):
        async with db.connection(timeout_s=0.05) as sql:
            await sql.execute(built(select(func.pg_sleep(5))))
    assert len({in_transaction, in_statement, await db.value(BACKEND)}) == 3


async def test_a_frozen_server_is_given_up_at_the_timeout(db, built, monkeypatch):
    async def never_returns(*args, **options):
        await asyncio.Event().wait()

    monkeypatch.setattr(psycopg.AsyncConnection, "cancel_safe", never_returns)
    backend = psutil.Process(await db.value(BACKEND))
    backend.send_signal(signal.SIGSTOP)
    try:
        with pytest.raises(UnavailableError):
            async with db.transaction(timeout_s=0.05) as sql:
                await sql.value(built(BACKEND))
        assert await db.value(BACKEND) != backend.pid
    finally:
        backend.send_signal(signal.SIGCONT)


async def test_callers_cancelled_at_any_moment_leave_the_pool_whole(db, built):
    statement = built(BACKEND)

    async def use():
        async with db.transaction() as sql:
            await sql.value(statement)

    for turns in range(40):
        await db.value(BACKEND)
        callers = [asyncio.create_task(use()) for _ in range(3)]
        for _ in range(turns):
            await asyncio.sleep(0)
        for caller in callers:
            caller.cancel()
        await asyncio.wait(callers)
    async with db.connection() as first, db.connection() as second:
        assert await first.value(BACKEND) != await second.value(BACKEND)


async def test_a_connection_that_the_server_closed_while_idle_costs_no_error(db, servers):
    async with db.connection() as sql:
        before = await sql.value(BACKEND)
    servers.admin_sql("SELECT pg_terminate_backend(%s)", before)

    async def is_told():
        return readable([sql.driver], [], [], 0)[0]

    await eventually(is_told)
    assert await db.value(BACKEND) != before


async def test_connections_left_idle_are_closed_and_not_used(db, monkeypatch):
    async with db.connection() as first, db.connection() as second:
        pass
    monkeypatch.setattr("cardclash_runtime.database.driver._MAX_IDLE_S", -1)
    async with db.connection() as third, db.connection() as fourth:
        assert [await sql.value(select(1)) for sql in (third, fourth)] == [1, 1]
    assert first.driver.closed and second.driver.closed


@pytest.mark.parametrize("count", [0, 1, 3])
async def test_a_batch_of_any_size_comes_back_as_it_went(db, built, count):
    rows = Rows("batch", id=ID, name=Text, body=LargeBinary, coins=BigInteger)
    sent = [
        (new_id(), '{"NULL", \\ é%s}', b"\0\xff{}", 2**40),
        (new_id(), "NULL", b"", -1),
        (None, None, None, None),
    ][:count]
    found = await db.fetch(built(select(rows.table)), **rows.bind(sent))
    assert [(row.id, row.name, row.body, row.coins) for row in found] == sent


@pytest.mark.parametrize(
    "state", ["read_only_sql_transaction", "deadlock_detected", "lock_not_available", "disk_full"]
)
async def test_a_failure_that_may_pass_is_an_outage(db, built, state):
    with pytest.raises(UnavailableError):
        await db.execute(built(text(f"DO $$ BEGIN RAISE {state}; END $$")))


async def test_an_error_quotes_neither_the_row_nor_the_binds(db, built):
    secret = new_id()
    await db.execute(text("CREATE TEMP TABLE seeds (seed text CHECK (seed = ''))"))
    with pytest.raises(psycopg.errors.CheckViolation, match="seeds_seed_check") as failure:
        await db.execute(built(text("INSERT INTO seeds VALUES (:seed)")), seed=secret)
    assert secret not in "".join(traceback.format_exception(failure.value))


@pytest.mark.parametrize(
    "form",
    [
        "postgres://{user}:{password}@127.0.0.1:1,{host}:{port}/{db}?target_session_attrs=primary",
        "postgresql:///{db}?host={host}&port={port}&user={user}&password={password}&keepalives=1",
        "host={host} port={port} dbname={db} user={user} password='{password}'",
    ],
)
async def test_any_url_that_libpq_takes_works_and_keeps_its_options(servers, form):
    at = urlsplit(servers.database_url("wallet"))
    url = form.format(
        user=at.username, password=at.password, host=at.hostname, port=at.port, db=at.path[1:]
    )
    option = "-c work_mem=5MB"
    url += f"&options={quote(option)}" if "://" in url else f" options='{option}'"
    db = Database(url, "wallet", connections=1)
    setting = select(func.current_setting(bindparam("name")))
    found = [await db.value(setting, name=name) for name in ("work_mem", "statement_timeout")]
    await db.close()
    assert found == ["5MB", "10s"]


async def test_a_statement_larger_than_the_sockets_buffers_goes_out_and_comes_back(db):
    large = bytes(range(256)) * 80_000
    echo = Precompiled(select(bindparam("large", type_=LargeBinary)))
    assert await db.value(echo, large=large) == large


async def test_more_callers_than_connections_are_all_served(db):
    backends = await asyncio.gather(*(db.value(BACKEND) for _ in range(50)))
    assert len(set(backends)) == 2


async def test_a_server_that_turns_read_only_is_left_until_it_can_write_again(db, servers):
    async def why_not():
        try:
            await db.value(BACKEND)
        except UnavailableError as error:
            return str(error.__cause__)

    async def is_back():
        return not await why_not()

    assert await is_back()
    with psycopg.connect(servers.admin_database_url, autocommit=True) as admin:
        admin.execute("ALTER SYSTEM SET default_transaction_read_only = on")
        try:
            admin.execute("SELECT pg_reload_conf()")
            assert "read-only" in await eventually(why_not)
        finally:
            admin.execute("ALTER SYSTEM RESET default_transaction_read_only")
            admin.execute("SELECT pg_reload_conf()")
    await eventually(is_back)
