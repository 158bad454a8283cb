"""Commits that a standby does not have, and hosts that hang."""

import asyncio
import json
import socket
from contextlib import asynccontextmanager

import pytest
from psycopg.conninfo import conninfo_to_dict, make_conninfo
from sqlalchemy import func, select, text

from cardclash_engine.table.events import EndReason
from cardclash_match.hosting.model import PersonRow
from cardclash_match.hosting.store import CommitsLostError, Store
from cardclash_match.logs.model import LogRow
from cardclash_runtime.bus.outbox import Outbox
from cardclash_runtime.database.connections import Database
from cardclash_runtime.errors import UnavailableError
from cardclash_runtime.ids import new_id
from cardclash_stack.database import allow_logins
from cardclash_stack.ports import Ports
from tests.database.servers import Pair, replica
from tests.faults.conftest import PATIENT
from tests.faults.harness import FEE, GRANT, during, transfers, until
from tests.ops.tools import get
from tests.stack.commands import cardclash, wait_until
from tests.support import invariants
from tests.support.admin_sql import admin_sql
from tests.support.players import Crowd, eventually, outcome, play_turn
from tests.support.stack import Stack

WAITING = "FROM pg_stat_activity WHERE wait_event = 'SyncRep'"
SETTINGS = PATIENT | {"sweep_s": 0.5, "after_crash": "resume", "lease_s": 4}


@pytest.fixture
def pair():
    with Pair() as pair:
        yield pair


@asynccontextmanager
async def database(url, connections=1):
    db = Database(url, "match", connections)
    try:
        yield db
    finally:
        await db.close()


async def cause_of(call):
    with pytest.raises(UnavailableError) as caught:
        await call
    return str(caught.value.__cause__)


@pytest.mark.parametrize("interrupt", ["pg_cancel_backend", "pg_terminate_backend"])
async def test_a_commit_that_stopped_waiting_for_the_standby_is_not_taken_for_done(pair, interrupt):
    server = pair.primary
    async with database(server.url, connections=3) as db:
        store = Store(db, Outbox(db, "match"), new_id())
        await store.take_lease()
        async with db.connection(), db.connection(), db.connection():
            pass  # so that the retry finds a connection that saw nothing go wrong
        server.set("synchronous_standby_names", "absent")
        # The setting takes effect once the checkpointer has read it.
        server.sql("CHECKPOINT")

        commit = asyncio.create_task(cause_of(store.commit(1, [], [])))
        await until(server.sql, f"SELECT {interrupt}(pid) {WAITING}")
        await commit
        assert server.sql("SELECT batch FROM match.workers") == [(1,)]

        # As any handler looks for what it has done before.
        looks = [cause_of(db.value(text("SELECT batch FROM match.workers"))) for _ in range(3)]
        retry = cause_of(store.commit(1, [], []))
        assert "commits are waiting for a synchronous standby" in await asyncio.gather(
            *looks, retry
        )
        assert len(server.sql(f"SELECT {WAITING}")) == 1

        server.set("synchronous_standby_names", "")
        await store.commit(1, [], [])
        await store.commit(2, [], [])


async def test_a_statement_on_a_hung_primary_ends_once_another_is_promoted_and_no_sooner(pair):
    pair.protect()
    port = select(func.inet_server_port())
    async with database(pair.url_of_both(), connections=3) as db:
        async with db.connection(), db.connection(), db.connection():
            pass
        await db.execute(select(func.pg_sleep(2)))

        async def without_a_timeout():
            async with db.connection(timeout_s=3600) as sql:
                await sql.value(port)

        pair.primary.freeze()
        in_flight = asyncio.create_task(cause_of(without_a_timeout()))
        await asyncio.to_thread(pair.promote)
        await in_flight
        # Unfenced, it would take writes again, and it is the URL's first host.
        pair.standby.thaw()
        assert await asyncio.gather(*(db.value(port) for _ in range(3))) == [pair.primary.port] * 3


@asynccontextmanager
async def losing_commits(pair):
    """What is committed in the block never reaches the standby, which is then promoted."""
    [(written,)] = pair.primary.sql("SELECT pg_current_wal_flush_lsn()")
    await until(pair.standby.sql, f"SELECT WHERE pg_last_wal_replay_lsn() >= '{written}'")
    await asyncio.to_thread(pair.standby.shut_down)
    yield
    for step in (pair.primary.kill, pair.standby.start, pair.promote):
        await asyncio.to_thread(step)


async def test_a_worker_whose_last_claim_is_all_that_was_lost_writes_no_more(pair):
    pair.protect(synchronous=False)
    async with database(pair.url_of_both()) as db:
        store, match_id = Store(db, Outbox(db, "match"), new_id()), new_id()
        await store.take_lease()
        async with losing_commits(pair):
            await store.claim([LogRow(match_id, 0, b"", b"")], [PersonRow(match_id, new_id(), "")])
        with pytest.raises(CommitsLostError):
            await store.commit(1, [LogRow(match_id, 1, b"", b"")], [], hosted=[match_id])
    assert pair.primary.sql("SELECT FROM match.log") == []


async def play_out(players):
    await asyncio.gather(*(player.play_out() for player in players))
    await players[0].feed.settlement()


def problems(stack):
    result = cardclash("audit", "reconcile", "--deep", "--json", data_dir=stack.data_dir)
    found = json.loads(result.stdout)["problems"]
    assert result.returncode == bool(found)
    return {(problem["match_id"], problem["code"]) for problem in found}


def ending_of(server, match_id):
    return server.sql(f"SELECT ending FROM match.endings WHERE match_id = '{match_id}'")


async def test_an_asynchronous_standby_takes_one_database_back_and_its_matches_are_void(pair):
    pair.protect(synchronous=False)
    with Stack(SETTINGS | {"database_url": pair.url_of_both()}) as stack:
        async with Crowd(stack) as crowd:
            finished, ahead = [await crowd.quick_match(FEE) for _ in range(2)]
            async with losing_commits(pair):
                await play_out(finished)  # which shows them the seed
                await play_turn(*ahead)
            # Neither is resumed, and the worker adds nothing to a log that lacks a turn.
            assert await ahead[0].feed.ending()
            await until(lambda: "the database has lost commits" in stack.log("match"))
            for players in (finished, ahead):
                await assert_void(stack, pair, players)

            # A worker that dies with the primary cannot say what is missing.
            await asyncio.to_thread(pair.protect, synchronous=False)
            await asyncio.to_thread(stack.wait_until_ready)
            orphaned = await crowd.quick_match(FEE)
            async with losing_commits(pair):
                await play_out(orphaned)
                await asyncio.to_thread(stack.kill, "match")
            await assert_void(stack, pair, orphaned)

            await asyncio.to_thread(stack.wait_until_ready)
            await play_out(await crowd.quick_match(FEE))
        async with admin_sql(pair.primary.url) as sql:
            assert (await invariants.replay_logs(sql))[1] == await invariants.broken_now(sql) == []
        # The logs and the ledger went back together, so it cannot show that two payouts were lost.
        assert problems(stack) == set()


async def assert_void(stack, pair, players):
    match_id = players[0].match_id
    assert await until(ending_of, pair.primary, match_id) == [(EndReason.SERVER_RESTARTED,)]
    await until(lambda: transfers(stack, match_id) == ["fee", "refund"])

    async def is_answered():
        return await outcome(players[0].balance()) == "OK"

    await eventually(is_answered)
    assert [await player.balance() for player in players] == [GRANT, GRANT]


@pytest.mark.parametrize(
    ("service", "half_lost", "all_lost"),
    [("match", "rewritten_log", "missing_match"), ("wallet", None, "orphan_match")],
)
async def test_with_a_server_for_each_service_reconcile_names_the_matches_that_one_lost(
    pair, service, half_lost, all_lost
):
    url = allow_logins(pair.url_of_both(), pair.directory, [service])[service]
    pair.protect(synchronous=False)
    with Stack(SETTINGS) as stack:
        async with during(stack.held_down(service)), Crowd(stack) as crowd:
            with replica(stack, service, url):
                begun = await crowd.quick_match(FEE)
                newcomers = await crowd.guests(2)
                await asyncio.gather(*(granted(player) for player in newcomers))
                async with losing_commits(pair):
                    await play_out(begun)
                    await play_out(await crowd.quick_match(FEE, players=newcomers))
            with replica(stack, service, url):
                # A lost ending is replaced by a void, and a lost payout is made again.
                done = (
                    "SELECT FROM "
                    + {"match": "match.endings", "wallet": "wallet.settlements"}[service]
                )
                await until(pair.primary.sql, done)
                found = await asyncio.to_thread(problems, stack)
    assert (newcomers[0].match_id, all_lost) in found
    codes = {code for match_id, code in found if match_id == begun[0].match_id}
    assert half_lost in codes if half_lost else not codes


async def granted(player):
    await eventually(player.balance)


def test_a_service_is_ready_though_the_first_of_its_two_hosts_hangs(servers):
    options = conninfo_to_dict(servers.database_url("wallet"))
    with socket.create_server(("127.0.0.1", 0)) as hung, Ports() as ports:
        both = f"{hung.getsockname()[1]},{options['port']}"
        # However long the URL lets it wait for the first.
        options |= {"host": "127.0.0.1,127.0.0.1", "port": both, "connect_timeout": 3600}
        with replica(servers, "wallet", make_conninfo(**options), port := ports.reserve()):
            wait_until(lambda: get(f"http://127.0.0.1:{port}/readyz")[0] == 200)
