"""The follower, on real PostgreSQL, beside the workers' real commits."""

import asyncio
import itertools
import random

import pytest

from cardclash_match.hosting.model import ending_row
from cardclash_match.hosting.store import Store
from cardclash_match.logs.archive import Archive
from cardclash_match.records import follower, store
from cardclash_match.records.access import Access
from cardclash_match.records.follower import Follower, record_endings
from cardclash_match.records.model import history_rows
from cardclash_match.records.rebuild import Rebuilder
from cardclash_proto.bus.v1.calls_pb2 import Caller, RebuildProgress
from cardclash_runtime.bus.outbox import Outbox
from cardclash_runtime.database.connections import Database
from cardclash_runtime.ids import new_id
from tests.match.plays import log_row, logged, summary
from tests.support import invariants
from tests.support.admin_sql import admin_sql
from tests.support.matches import an_id, played
from tests.support.players import eventually

PEOPLE = [an_id(random.Random(n)) for n in range(5)]
_seeds = itertools.count()


@pytest.fixture
async def db(servers):
    db = Database(servers.database_url("match"), "match", connections=8)
    yield db
    await db.close()


@pytest.fixture
async def admin(servers):
    async with admin_sql(servers.admin_database_url) as sql:
        tables = ("log", "endings", "unrecorded", "history", "standings")
        await sql.execute(";".join(f"DELETE FROM match.{table}" for table in tables))
        yield sql


def a_match():
    seed = next(_seeds)
    return played("leaves", seed, people=random.Random(seed).sample(PEOPLE, 2))


async def end(sql, *plays, **damage):
    worker = Store(sql, Outbox(sql, "match"), new_id())
    await worker.take_lease()
    endings = [ending_row(logged(play))._replace(**damage) for play in plays]
    await worker.commit(1, [log_row(play) for play in plays], endings)


async def assert_counted_once(admin, matches):
    replays, _ = await invariants.replay_logs(admin)
    assert len(replays) == matches
    assert await invariants.wrong_history(admin, replays) == []
    assert await invariants.broken_now(admin) == []
    assert await admin.fetch("TABLE match.unrecorded") == []


async def rebuild(db, cursor="", steps=100):
    rebuilder = Rebuilder(Access(db, Follower(db, interval_s=0)), Archive())
    for _ in range(steps):
        cursor = (await rebuilder.step(RebuildProgress(cursor=cursor), Caller())).cursor
        if not cursor:
            break
    return cursor


async def test_an_ending_is_stored_to_the_millisecond_and_leaves_the_records_alone(db, admin):
    play = a_match()
    await end(db, play)
    stored = "SELECT extract(epoch FROM ended_at) * 1000, winners FROM match.endings"
    winner = play.start.occupants[1].account
    assert await admin.fetch(stored) == [(summary(play).ending.ended_at_ms, [winner])]
    assert await admin.fetch("TABLE match.history") == []
    assert await store.lag_s(db) > 0

    await record_endings(db)
    await assert_counted_once(admin, matches=1)
    assert await store.lag_s(db) == 0


async def test_an_ending_that_commits_out_of_order_is_not_skipped(db, admin):
    async with db.transaction() as slow:
        await end(slow, a_match())
        await end(db, a_match())
        await record_endings(db)
        await assert_counted_once(admin, matches=1)
    await record_endings(db)
    await assert_counted_once(admin, matches=2)


async def test_replicas_that_race_over_a_backlog_count_each_ending_once(db, admin, monkeypatch):
    monkeypatch.setattr(follower, "BATCH_SIZE", 7)
    await end(db, *(a_match() for _ in range(40)))
    await asyncio.gather(*(record_endings(db) for _ in range(4)))
    await assert_counted_once(admin, matches=40)


async def test_a_batch_that_comes_again_late_adds_nothing(db, admin):
    play = a_match()
    await end(db, play)
    await record_endings(db)
    await store.record(db, [play.id], history_rows(summary(play)))
    await assert_counted_once(admin, matches=1)


async def test_a_rebuild_that_is_abandoned_takes_nothing_from_the_follower(db, admin):
    await end(db, a_match())
    assert await rebuild(db, steps=1)
    await record_endings(db)
    await assert_counted_once(admin, matches=1)


async def test_a_rebuild_and_the_follower_take_turns_at_any_step(db, admin):
    await end(db, a_match(), a_match())
    await record_endings(db)
    await admin.execute("DELETE FROM match.history; UPDATE match.standings SET xp = 1")
    cursor, matches = "", 2
    for follows in itertools.cycle((False, True)):
        if matches < 6:
            await end(db, a_match())
            matches += 1
        if follows:
            await record_endings(db)
        if not (cursor := await rebuild(db, cursor, steps=1)):
            break
    await record_endings(db)
    await assert_counted_once(admin, matches)


async def test_an_unreadable_ending_holds_up_no_other_and_a_rebuild_mends_it(db, admin):
    good = a_match()
    await end(db, a_match(), announcement=b"\xff")
    await end(db, good)
    await record_endings(db)
    assert await admin.fetch("SELECT DISTINCT match_id::text FROM match.history") == [(good.id,)]
    await rebuild(db)
    await assert_counted_once(admin, matches=2)


async def test_a_reader_is_not_let_go_by_a_round_that_began_before_its_ending(servers, db, admin):
    async def is_blocked():
        return await admin.fetch("SELECT FROM pg_locks WHERE NOT granted")

    await end(db, a_match())
    following = Follower(db, interval_s=0)
    async with admin_sql(servers.admin_database_url) as locker:
        await locker.execute("BEGIN; LOCK match.standings")
        running = asyncio.create_task(following.run())
        await eventually(is_blocked)
        await end(db, a_match())
        reader = asyncio.create_task(following.catch_up())
    await reader
    running.cancel()
    await assert_counted_once(admin, matches=2)
