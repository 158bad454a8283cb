"""Who gets a lost worker's matches, on real PostgreSQL."""

import asyncio
import time
from unittest.mock import AsyncMock

import pytest
from sqlalchemy import text

from cardclash_match.hosting import takeovers
from cardclash_match.hosting.host import Host
from cardclash_match.hosting.journal import Journal
from cardclash_match.hosting.model import Load, PersonRow
from cardclash_match.hosting.store import Store
from cardclash_match.logs.model import LogRow
from cardclash_match.settings import MatchSettings
from cardclash_runtime.bus.outbox import Outbox
from cardclash_runtime.database.connections import Database
from cardclash_runtime.ids import new_id
from tests.match.plays import log_row
from tests.support.matches import Play

HEARD_WITHIN_S = 600


@pytest.fixture
async def db(servers):
    servers.admin_sql("DELETE FROM match.live; DELETE FROM match.workers")
    db = Database(servers.database_url("match"), "match", connections=1)
    yield db
    await db.close()


async def a_worker(db, matches=0, load=Load.CALM):
    id = new_id()
    store = Store(db, Outbox(db, "match"), id, lambda: load)
    await store.take_lease()
    await store.commit(1, [], [])
    ids = [new_id() for _ in range(matches)]
    people = [PersonRow(match_id, new_id(), "") for match_id in ids for _ in range(2)]
    await store.claim([LogRow(match_id, 0, b"", b"") for match_id in ids], people)
    return id, store, set(ids)


async def test_the_workers_that_take_matches_share_the_orphans_and_split_none(servers, db):
    lost, _, orphans = await a_worker(db, matches=90)
    adopters = [await a_worker(db, matches=1) for _ in range(3)]
    await a_worker(db, load=None)  # as one that drains
    silent, *_ = await a_worker(db)
    servers.admin_sql("UPDATE match.workers SET renewed_at = 'yesterday' WHERE id = %s", silent)
    servers.admin_sql("DELETE FROM match.workers WHERE id = %s", lost)

    for _, store, own in adopters:
        ours = await store.adopt_orphans(HEARD_WITHIN_S)
        assert own < ours.keys() <= own | orphans
        assert {len(people) for people in ours.values()} == {2}
        orphans -= ours.keys()
    assert orphans == set()


async def test_a_look_for_orphans_does_not_read_the_other_workers_matches(servers, db):
    for _ in range(4):
        await a_worker(db, matches=500)
    id, *_ = await a_worker(db, matches=1)
    servers.admin_sql("ANALYZE match.live")
    read = text(
        "SELECT seq_tup_read + idx_tup_fetch FROM pg_stat_xact_user_tables WHERE relname = 'live'"
    )

    async with db.transaction() as sql:
        before = await sql.value(read)
        assert len(await Store(sql, Outbox(db, "match"), id).adopt_orphans(HEARD_WITHIN_S)) == 1
        assert await sql.value(read) - before < 20


@pytest.mark.parametrize(
    ("after_crash", "has_failed_over", "ends"),
    [("refund", False, True), ("resume", False, False), ("resume", True, True)],
)
async def test_an_adopter_whose_clock_is_ahead_does_not_put_that_into_the_log(
    servers, db, monkeypatch, after_crash, has_failed_over, ends
):
    play = Play(match_id=new_id()).deal()
    lost, store, _ = await a_worker(db)
    await store.claim([log_row(play)], [PersonRow(play.id, new_id(), "")])
    servers.admin_sql("DELETE FROM match.workers WHERE id = %s", lost)
    if has_failed_over:
        servers.admin_sql("UPDATE match.live SET timeline = 'earlier'")
    _, store, _ = await a_worker(db)
    matches, hour_ms = {}, 3_600_000
    journal = Journal(store, matches, AsyncMock(), linger_s=0)
    host = Host(matches, journal, time.monotonic)
    settings = MatchSettings(after_crash=after_crash, stall_s=HEARD_WITHIN_S, lease_s=3600)
    monkeypatch.setattr(takeovers, "now_ms", lambda: play.table.start.started_at_ms + hour_ms)

    await takeovers.TakeOvers(
        host, journal, store, AsyncMock(), settings, asyncio.Lock()
    ).take_over()
    assert matches[play.id].logged.at_ms < hour_ms / 2
    assert bool(matches[play.id].table.ending) == ends
