"""The rater, on real PostgreSQL, behind the real sealer."""

import asyncio
import itertools
import random

import pytest

from cardclash_match.logs.archive import Archive
from cardclash_match.records.access import Access
from cardclash_match.records.follower import Follower
from cardclash_match.records.ratings import model, rater, store
from cardclash_match.records.ratings import rebuild as ratings_rebuild
from cardclash_match.sealing.store import ENDINGS
from cardclash_runtime.database.connections import Database
from cardclash_runtime.errors import ApiError, UnavailableError
from cardclash_runtime.sealing.sealer import Sealer
from tests.match.plays import summary
from tests.match.records.test_follower import end, rebuild
from tests.support.admin_sql import admin_sql
from tests.support.matches import NEW_YEAR_MS, an_id, played
from tests.support.players import eventually

PEOPLE = [an_id(random.Random(n)) for n in range(5)]
_seeds = itertools.count()
# The module's tests share one sealed log, since nothing may be taken out of it.
_results = {}


@pytest.fixture
async def db(servers, monkeypatch):
    monkeypatch.setattr(rater, "BATCH_SIZE", 7)
    monkeypatch.setattr(ratings_rebuild, "_CHANGES_PER_STEP", 20)
    db = Database(servers.database_url("match"), "match", connections=6)
    yield db
    await db.close()


@pytest.fixture
async def admin(servers):
    async with admin_sql(servers.admin_database_url) as sql:
        yield sql


def a_match(story=None, **options):
    rng = random.Random(seed := next(_seeds))
    story = story or rng.choice(["leaves", "leaves", "leaves early", "restart"])
    play = played(story, seed, people=rng.sample(PEOPLE, 2), **options)
    _results[play.id] = model.result_of(summary(play))
    return play


async def seal(db, *plays, **damage):
    await end(db, *plays, **damage)
    while await Sealer(db, ENDINGS, ()).seal():
        pass


async def catch_up(db):
    while await rater.rate_batch(db, Archive()):
        pass


async def assert_right(admin):
    """Against one pass over all the matches, in memory."""
    leaves = await admin.fetch("SELECT position, key FROM match.seal_leaves ORDER BY 1")
    expected = list(model.changes({}, [(n, _results[k]) for n, k in leaves if _results.get(k)]))
    stored = await admin.fetch(
        "SELECT position, player_id::text, mean, deviation, change FROM match.rating_changes"
    )
    assert sorted(stored) == sorted(
        (c.position, c.player_id, c.rating.mean, c.rating.deviation, c.change) for c in expected
    )
    last = {c.player_id: c for c in expected}
    ratings = "SELECT player_id::text, rating, matches, provisional, ended_at_ms FROM match.ratings"
    assert sorted(await admin.fetch(ratings)) == sorted(
        (player, c.rating.value, c.rating.matches, c.rating.provisional, c.ended_at_ms)
        for player, c in last.items()
    )


async def test_matches_from_before_ratings_are_rated_once_by_replicas_that_race(db, admin):
    await end(db, *(a_match() for _ in range(40)))
    await admin.execute("DELETE FROM match.seal_queue")
    await seal(db, a_match())
    assert await store.lag_s(db) > 0
    await asyncio.gather(*(catch_up(db) for _ in range(4)))
    await assert_right(admin)
    assert await store.lag_s(db) is None


async def test_the_order_is_that_of_the_seals_and_not_of_the_clocks(db, admin):
    for at_ms in (NEW_YEAR_MS + 10**7, NEW_YEAR_MS - 10**7, NEW_YEAR_MS):
        await seal(db, a_match("leaves", started_at_ms=at_ms))
    await catch_up(db)
    await assert_right(admin)


async def test_a_round_that_fails_at_its_end_leaves_no_trace(db, admin, monkeypatch):
    async def fail(*_):
        raise UnavailableError("gone")

    await seal(db, a_match("leaves"))
    with monkeypatch.context() as patch, pytest.raises(UnavailableError):
        patch.setattr(store, "move_cursor", fail)
        await catch_up(db)
    await catch_up(db)
    await assert_right(admin)


async def test_a_damaged_ending_is_rated_from_its_log(db, admin):
    await seal(db, a_match("leaves"), announcement=b"\xff")
    await catch_up(db)
    await assert_right(admin)


async def test_a_round_that_a_fail_over_undid_is_done_again(db, admin):
    await seal(db, a_match("leaves"))
    await catch_up(db)
    await admin.execute("UPDATE match.rating_cursor SET position = position - 1")
    due = asyncio.Event()
    following = asyncio.create_task(rater.follow(Access(db, Follower(db, 0)), Archive(), due))
    await rater.measure_lag(db, due)

    async def is_rated():
        return await store.lag_s(db) is None

    await eventually(is_rated)
    following.cancel()
    await assert_right(admin)


@pytest.mark.parametrize(
    "damage",
    [
        "TRUNCATE match.ratings, match.rating_changes",
        "TRUNCATE match.ratings, match.rating_changes, match.rating_cursor",
        "UPDATE match.rating_changes SET mean = 5; UPDATE match.ratings SET rating = 5",
        "UPDATE match.rating_changes SET position = position + 1000",
        "UPDATE match.rating_cursor SET position = 1000",
        "INSERT INTO match.ratings VALUES (gen_random_uuid(), 1, false, 3000, 0, 1)",
    ],
)
async def test_a_rebuild_mends_any_damage_while_matches_are_rated(db, admin, damage):
    await seal(db, *(a_match("leaves") for _ in range(3)))
    await catch_up(db)
    await admin.execute(damage)
    cursor = ratings_rebuild.FIRST_STEP
    for step in itertools.count():
        if not (cursor := await rebuild(db, cursor, steps=1)):
            break
        if step % 5 == 0:
            await seal(db, a_match("leaves"))
            await rater.rate_batch(db, Archive())
    await catch_up(db)
    await assert_right(admin)


async def test_a_rebuild_that_is_abandoned_turns_no_rating_back(db, admin):
    await seal(db, *(a_match("leaves") for _ in range(9)))
    await catch_up(db)
    assert await rebuild(db, ratings_rebuild.FIRST_STEP, steps=1)
    await assert_right(admin)


@pytest.mark.parametrize("cursor", ["ratings:", "ratings:-1", "ratings:x", "ratings:" + "9" * 30])
async def test_a_rebuild_refuses_a_cursor_that_it_did_not_give(db, cursor):
    with pytest.raises(ApiError, match="page"):
        await rebuild(db, cursor)
