"""The services and the commands behind PgBouncer."""

import asyncio
from contextlib import ExitStack

import psycopg
import pytest
from psycopg.conninfo import make_conninfo
from sqlalchemy import func, select, text

from cardclash_bench import Load
from cardclash_runtime.bus.subjects import SERVICES
from cardclash_runtime.database.connections import Database
from cardclash_runtime.database.statements import Precompiled
from cardclash_runtime.errors import UnavailableError
from tests.database.servers import Pair, assert_nothing_crashed, at_port, pgbouncer
from tests.faults.conftest import PATIENT
from tests.faults.load import playing
from tests.stack.commands import cardclash, refusal
from tests.support.stack import Stack

MODES = ("session", "transaction")


def bouncing(servers, mode, **more):
    urls = [servers.admin_database_url, servers.status().database_url]
    return pgbouncer([*urls, *map(servers.database_url, SERVICES)], mode, **more)


@pytest.mark.parametrize("mode", MODES)
async def test_all_four_services_play_paid_matches(servers, mode):
    # Few sessions, handed out in turn, so that no transaction can count on the last one's.
    sharing = {"default_pool_size": 3, "server_round_robin": 1} if mode == "transaction" else {}
    with bouncing(servers, mode, **sharing) as port:
        url = at_port(servers.admin_database_url, port)
        with Stack(PATIENT | {"database_url": url, "lease_s": 600}) as stack:
            async with playing(stack, Load(4)) as crowd:
                await crowd.until_ended(8)
            assert_nothing_crashed(stack)


async def failure_of(url, work, lock_timeout_s=0):
    db = Database(url, "wallet", 1, lock_timeout_s)
    try:
        with pytest.raises(UnavailableError) as caught:
            # Longer than the server's limits, so that it is the server that gives up.
            async with db.connection(timeout_s=120) as sql:
                await work(sql)
        return str(caught.value.__cause__)
    finally:
        await db.close()


async def test_the_server_still_ends_a_slow_statement_an_idle_transaction_and_a_lock_wait(servers):
    async def slow(sql):
        await sql.execute(Precompiled(select(func.pg_sleep(100))))

    async def locked_out(sql):
        await sql.execute(select(func.pg_advisory_xact_lock(1)))

    async def idle(sql):
        async with sql.transaction():
            backend = await sql.value(select(func.pg_backend_pid()))
            while servers.admin_sql("SELECT 1 FROM pg_stat_activity WHERE pid = %s", backend):
                await asyncio.sleep(0.5)

    with ExitStack() as held:
        held.enter_context(psycopg.connect(servers.admin_database_url)).execute(
            "SELECT pg_advisory_xact_lock(1)"
        )
        # Each session is wiped after each transaction, as if it had been another.
        wiping = {"server_reset_query_always": 1}
        ports = [
            held.enter_context(bouncing(servers, "session")),
            held.enter_context(bouncing(servers, "transaction", **wiping)),
        ]
        urls = [at_port(servers.database_url("wallet"), port) for port in ports]
        causes = await asyncio.gather(
            *(
                asyncio.gather(
                    failure_of(url, slow), failure_of(url, locked_out, 0.1), failure_of(url, idle)
                )
                for url in urls
            )
        )
    for statement, lock, _ in causes:
        assert "statement timeout" in statement and "lock timeout" in lock
    assert servers.log("postgres").count("idle-in-transaction timeout") == len(MODES)


async def test_pools_that_share_one_session_each_have_their_own_settings(servers):
    settings = text("SELECT current_setting('lock_timeout'), current_setting('timezone')")
    servers.admin_sql("ALTER ROLE cardclash_gateway SET timezone = '<+05>-05'")
    with bouncing(servers, "transaction", default_pool_size=1) as port:
        url = at_port(servers.database_url("gateway"), port)
        impatient, patient = Database(url, "gateway", 1, 2), Database(url, "gateway", 1)
        found = [await db.fetch_one(settings) for db in (impatient, patient) * 2]
        await asyncio.gather(impatient.close(), patient.close())
    assert [lock for lock, _ in found] == ["2s", "0"] * 2
    assert {zone for _, zone in found} <= {"UTC", "GMT"}


async def test_a_pooler_that_was_first_led_to_a_standby_is_followed_to_its_promotion():
    with Pair() as pair:
        pair.protect(synchronous=False)
        with pgbouncer([pair.standby.url], "transaction") as port:
            db = Database(at_port(pair.standby.url, port), "wallet", 1)
            with pytest.raises(UnavailableError) as caught:
                await db.value(select(1))
            assert str(caught.value.__cause__) == "the server is read-only"
            pair.promote()
            assert await db.value(select(1)) == 1
            await db.close()


def test_the_commands_that_need_a_session_work_in_session_mode_and_refuse_the_other(
    servers, tmp_path
):
    folder = str(tmp_path / "backup")
    with bouncing(servers, "session") as port:
        url = at_port(servers.admin_database_url, port)
        servers.admin_sql("DROP SCHEMA gateway CASCADE")
        for command in (["migrate"], ["backup", folder]):
            result = cardclash(*command, database_url=url)
            assert result.returncode == 0, result.stderr
    with bouncing(servers, "transaction") as port:
        settings = {
            "database_url": at_port(servers.admin_database_url, port),
            "nats_url": servers.nats_url("restorer"),
        }
        for command in (["migrate"], ["backup", f"{folder}2"], ["restore", folder, "--replace"]):
            assert "a pooler in transaction mode" in refusal(*command, **settings)


@pytest.mark.parametrize(
    ("mode", "option", "cause"),
    [
        ("statement", {}, "not allowed in statement pooling mode"),
        ("session", {"options": "-c jit=off"}, "unsupported startup parameter: options"),
        ("session", {"password": "wrong"}, "authentication failed"),
    ],
)
def test_a_service_that_the_pooler_will_never_serve_exits_and_says_why(
    servers, mode, option, cause
):
    with bouncing(servers, mode) as port:
        line = refusal(
            "serve",
            "wallet",
            database_url=make_conninfo(at_port(servers.database_url("wallet"), port), **option),
            nats_url=servers.nats_url("wallet"),
            metrics_address="127.0.0.1:0",
        )
    assert "CARDCLASH_DATABASE_URL" in line and cause in line
