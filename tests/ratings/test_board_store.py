"""The ranker and the reader, on real PostgreSQL, held against a plain sort."""

import asyncio
import random
from collections import Counter
from types import SimpleNamespace

import pytest

from cardclash_match.records import store as records
from cardclash_match.records.access import Access
from cardclash_match.records.boards import ranker as ranking
from cardclash_match.records.boards.handlers import Boards
from cardclash_match.records.boards.model import DAY_MS, Span
from cardclash_match.records.boards.ranker import Ranker
from cardclash_match.records.follower import Follower
from cardclash_match.records.model import HistoryRow
from cardclash_proto.bus.v1 import boards_pb2 as calls
from cardclash_proto.bus.v1.calls_pb2 import Caller
from cardclash_proto.v1 import boards_pb2 as api
from cardclash_proto.v1.common_pb2 import MODE_BLIND, MODE_REVEALED
from cardclash_runtime.database.connections import Database
from cardclash_runtime.errors import ApiError
from cardclash_runtime.ids import new_id
from tests.ratings.test_board_model import at
from tests.support import invariants
from tests.support.admin_sql import admin_sql
from tests.support.matches import an_id
from tests.support.players import eventually

PEOPLE = [an_id(random.Random(n)) for n in range(24)]
ANN, BOB = PEOPLE[:2]
SPANS = {api.BOARD_SPAN_WEEK: Span.WEEK, api.BOARD_SPAN_MONTH: Span.MONTH, 0: Span.ALL_TIME}
TABLES = "history standings ratings board_scores board_counts board_visibility unranked"
# As release 0.1.0 writes them, in an ending's own commit.
OLD_WRITE = """
    WITH played AS (
        INSERT INTO match.history SELECT unnest(%s::uuid[]), %s, gen_random_uuid(), %s, 'win'
        RETURNING *
    ) INSERT INTO match.standings AS s
    SELECT player_id, sum(xp), count(*), 0, 0 FROM played GROUP BY player_id ORDER BY player_id
    ON CONFLICT (player_id) DO UPDATE SET xp = s.xp + excluded.xp, wins = s.wins + excluded.wins"""
RATE = """
    INSERT INTO match.ratings VALUES (%s, %s, %s, %s, %s, 1) ON CONFLICT (player_id, mode)
    DO UPDATE SET (provisional, rating, ended_at_ms)
        = (excluded.provisional, excluded.rating, excluded.ended_at_ms)"""


class World(SimpleNamespace):
    async def clock(self, sql):
        return self.now_ms

    async def earn(self, player_id, xp, at_ms=None):
        row = HistoryRow(player_id, at_ms or self.now_ms, new_id(), xp, "win")
        await records.record(self.db, [], [row])

    async def hide(self, player_id, hidden, version):
        one = calls.BoardVisibility(player_id=player_id, hidden=hidden, version=version)
        await self.boards.set_visibility(calls.SetBoardVisibility(players=[one]), Caller())

    async def read(self, player_id, friends=None, span=0, mode=0, **request):
        board = api.Board(rating_mode=mode, span=span, friends=friends is not None)
        call = calls.ReadBoard(request={"board": board, **request}, friend_ids=friends)
        return await self.boards.read(call, Caller(player_id=player_id))

    async def everyone(self, **board):
        await self.ranker.rank_everyone()
        return rows((await self.read(ANN, page_size=100, **board)).entries)


def rows(entries):
    return [(entry.rank, entry.score, entry.player.id) for entry in entries]


def plainly_sorted(scores):
    order = sorted(((score, who) for who, score in scores.items()), reverse=True)
    return [(1 + sum(other > score for other, _ in order), score, who) for score, who in order]


@pytest.fixture
async def world(servers):
    db = Database(servers.database_url("match"), "match", connections=8)
    follower = Follower(db, interval_s=0)
    following = asyncio.create_task(follower.run())
    async with admin_sql(servers.admin_database_url) as admin:
        await admin.execute(";".join(f"DELETE FROM match.{table}" for table in TABLES.split()))
        world = World(db=db, admin=admin, now_ms=at("2027-01-27 12:00"))
        world.ranker = Ranker(db, world.clock)
        world.access = Access(db, follower)
        world.boards = Boards(world.access, world.ranker)
        yield world
    following.cancel()
    await db.close()


@pytest.mark.parametrize("seed", range(3))
async def test_every_board_is_a_plain_sort_whatever_happens(world, seed):
    rng, earned, rated, hidden = random.Random(seed), [], {}, set()
    for step in range(1, 121):
        who, what = rng.choice(PEOPLE), rng.random()
        world.now_ms += rng.randrange(DAY_MS // 5)
        if what < 0.55:
            earned.append((who, world.now_ms, rng.choice([0, 10, 10, 22, 1014, 32_758])))
            await world.earn(who, earned[-1][2])
        elif what < 0.9:
            rated[who] = rng.random() < 0.2, rng.choice([1500, 1535, 1536, 1800]), world.now_ms
            await world.admin.execute(RATE, who, MODE_REVEALED, *rated[who])
        else:
            hidden ^= {who}
            await world.hide(who, who in hidden, step)
        if step % 15 == 0:
            await world.ranker.poll()
        if step % 30:
            continue
        for span, kind in SPANS.items():
            since_ms, xp = kind.bounds_ms(world.now_ms)[0], Counter()
            for player_id, at_ms, amount in earned:
                xp[player_id] += amount * (at_ms >= since_ms)
            ratings = {p: r for p, (new, r, ms) in rated.items() if not new and ms >= since_ms}
            for mode, scores in ((0, +xp), (MODE_REVEALED, ratings)):
                friends = rng.sample(PEOPLE, 9) if rng.random() < 0.3 else None
                among = {who, *(friends or PEOPLE)} - hidden
                order = plainly_sorted({p: n for p, n in scores.items() if p in among})
                await assert_shows(world, order, who, friends=friends, span=span, mode=mode)
    assert await invariants.wrong_board_counts(world.admin, world.now_ms) == []


async def assert_shows(world, order, who, **board):
    answer = await world.read(who, neighbours=2, page_size=7, **board)
    own = next((n for n, row in enumerate(order) if row[2] == who), None)
    assert (answer.players, answer.HasField("own")) == (len(order), own is not None)
    if own is not None:
        assert rows([answer.own]) == [order[own]]
        assert rows(answer.above) == order[max(0, own - 2) : own]
        assert rows(answer.below) == order[own + 1 : own + 3]
    shown = rows(answer.entries)
    while answer.next_page_token:
        answer = await world.read(who, page_size=7, page_token=answer.next_page_token, **board)
        shown += rows(answer.entries)
    assert shown == order


async def test_rankers_and_both_versions_of_writer_race_without_a_deadlock(servers, world):
    async def write(seed):
        rng = random.Random(seed)
        async with admin_sql(servers.database_url("match")) as old:
            for _ in range(25):
                await old.execute(OLD_WRITE, rng.sample(PEOPLE[:6], 4), world.now_ms, 10)
                await world.earn(rng.choice(PEOPLE[:6]), 30)

    async def rank():
        while not writing.done():
            await Ranker(world.db, world.clock).rank_everyone()

    writing = asyncio.gather(*map(write, range(3)))
    await asyncio.gather(writing, rank(), rank(), rank())
    xp = dict(await world.admin.fetch("SELECT player_id::text, xp FROM match.standings"))
    assert sum(xp.values()) == 3 * 25 * 70
    for span in SPANS:
        assert await world.everyone(span=span) == plainly_sorted(xp)
    assert await invariants.wrong_board_counts(world.admin, world.now_ms) == []


async def test_rankers_take_turns_even_for_different_players(world):
    """Two that changed the same counts in different orders would deadlock."""
    inside, go_on = asyncio.Event(), asyncio.Event()

    async def slow_clock(sql):
        inside.set()
        await go_on.wait()
        return world.now_ms

    async def waits_or_is_done():
        return second.done() or await world.admin.fetch("SELECT FROM pg_locks WHERE NOT granted")

    await world.earn(ANN, 10)
    first = asyncio.create_task(Ranker(world.db, slow_clock).rank_first(ANN, []))
    await inside.wait()
    await world.earn(BOB, 10)
    world.ranker.is_behind = True  # so that it takes nobody else
    second = asyncio.create_task(world.ranker.rank_first(BOB, []))
    await eventually(waits_or_is_done)
    overtook = second.done()
    go_on.set()
    await asyncio.gather(first, second)
    assert not overtook


async def test_a_stuck_ranker_holds_up_no_ending_and_misses_none(servers, world):
    await world.earn(ANN, 10)
    async with admin_sql(servers.admin_database_url) as locker:
        await locker.execute("BEGIN; LOCK match.board_counts")
        stuck = asyncio.create_task(world.ranker.rank_everyone())
        await eventually(lambda: world.admin.fetch("SELECT FROM pg_locks WHERE NOT granted"))
        await world.admin.execute(OLD_WRITE, [ANN], world.now_ms, 30)
    await stuck
    assert await world.everyone() == [(1, 40, ANN)]


async def test_a_reader_finds_its_own_last_match_and_its_opponent_at_once(world):
    await world.earn(ANN, 10)
    await world.earn(BOB, 30)
    answer = await world.read(ANN)
    assert rows(answer.entries) == [(1, 30, BOB), (2, 10, ANN)]


async def test_a_reader_who_cannot_be_ranked_in_time_gets_the_board_and_is_told(servers, world):
    await world.earn(ANN, 10)
    await world.ranker.rank_everyone()
    await world.earn(ANN, 30)
    impatient = Database(servers.database_url("match"), "match", 1, lock_timeout_s=0.01)
    world.boards = Boards(world.access, Ranker(impatient, world.clock))
    async with admin_sql(servers.admin_database_url) as locker:
        await locker.execute("BEGIN; LOCK match.board_counts IN SHARE MODE")
        answer = await world.read(ANN)
    await impatient.close()
    assert (answer.own.score, answer.catching_up) == (10, True)


async def test_a_backlog_is_owned_up_to(world, monkeypatch):
    monkeypatch.setattr(ranking, "BATCH_SIZE", 2)
    monkeypatch.setattr(ranking, "_BACKLOG", 4)
    await world.admin.execute(OLD_WRITE, PEOPLE, world.now_ms, 10)
    seen = []

    async def watch(sql):
        seen.append(world.ranker.is_behind)
        return world.now_ms

    world.ranker.now_ms = watch
    await world.ranker.rank_everyone()
    assert (seen[0], seen[-1]) == (False, True)
    assert not (await world.read(ANN)).catching_up


async def test_news_of_a_suspension_that_comes_after_its_lifting_is_ignored(world):
    await world.earn(ANN, 10)
    await world.hide(ANN, False, version=2)
    await world.hide(ANN, True, version=1)
    assert await world.everyone() == [(1, 10, ANN)]


async def test_boards_that_are_over_are_dropped_a_little_at_a_time(world, monkeypatch):
    monkeypatch.setattr(ranking, "_PURGE_ROWS", 10)
    await world.admin.execute(OLD_WRITE, PEOPLE, world.now_ms, 10)
    await world.ranker.poll()
    world.now_ms += 7 * DAY_MS
    assert await world.everyone(span=api.BOARD_SPAN_WEEK) == []
    kept = "SELECT board FROM match.board_scores UNION SELECT board FROM match.board_counts"
    await world.ranker.poll()
    assert len(await world.admin.fetch(kept)) == 3
    for _ in range(4):
        await world.ranker.poll()
    assert await world.admin.fetch(kept) == [("xp/all",)]
    assert len(await world.everyone()) == len(PEOPLE)


@pytest.mark.parametrize(
    ("request_", "cause"),
    [
        ({"mode": MODE_BLIND}, "rating_mode must be one of MODE_REVEALED"),
        ({"mode": 99}, "rating_mode must be"),
        ({"span": 9}, "span must be"),
        ({"neighbours": 11}, "neighbours may be at most 10"),
        ({"page_token": "-1_x"}, "page_token"),
    ],
)
async def test_a_bad_request_is_told_its_cause(world, request_, cause):
    with pytest.raises(ApiError, match=cause):
        await world.read(ANN, **request_)
