"""Someone holds a lock on history and standings. FULL_SIZE=1 holds it for at least 30 s."""

import asyncio
import time
from collections import Counter

import pytest

from cardclash_proto.bus.v1.calls_pb2 import Fates, GetFates
from tests.e2e.conftest import PATIENT
from tests.faults.harness import FEE, FULL_SIZE, until
from tests.ops.tools import get
from tests.support import invariants
from tests.support.admin_sql import admin_sql
from tests.support.operator import logged, metric
from tests.support.players import Crowd, deal, eventually, form, outcome, play_turn
from tests.support.services import books_balance, bus_of
from tests.support.stack import Stack

HOLD_S = 30 if FULL_SIZE else 0
ROOM_FOR_CALLS = 8
# More than there is room or connections for.
READERS = 3 * ROOM_FOR_CALLS
SETTINGS = PATIENT | {
    "max_waiting_calls": ROOM_FOR_CALLS,
    "database_connections": 2,
    "sweep_s": 0.2,
    # Readers that are refused ask again at once.
    "calls_per_second": 10_000,
    "address_calls_per_second": 100_000,
}
LAG = "cardclash_records_lag_seconds"


@pytest.fixture(scope="module")
def stack():
    with Stack(SETTINGS) as stack:
        yield stack


async def keep_asking(reader, answers):
    while True:
        for ask in (reader.ListMatches, reader.GetProgress, reader.GetLeaderboard):
            answers[await outcome(ask())] += 1
            await asyncio.sleep(0.05)


async def is_answered(reader):
    return await outcome(reader.GetProgress()) == "OK"


async def play_with_a_reconnect(crowd, players):
    """A paid match, from the queue to its settlement. Returns the players as they are by then."""
    for player in players:
        await player.JoinQueue(format=form(FEE))
    ann, bob = await deal(*players)
    await play_turn(ann, bob)
    await ann.close()
    ann = crowd.device(ann.session)
    await ann.watch()
    await ann.feed.turn(2)
    await asyncio.gather(ann.play_out(), bob.play_out())
    await asyncio.gather(ann.feed.settlement(), bob.feed.settlement())
    return ann, bob


async def test_a_lock_on_the_records_delays_no_live_match(stack):
    async with Crowd(stack) as crowd, admin_sql(stack.admin_database_url) as admin:
        reader, answers, everyone = await crowd.guest(watch=False), Counter(), []
        await admin.execute("BEGIN; LOCK match.history, match.standings IN ACCESS EXCLUSIVE MODE")
        until_s = time.monotonic() + HOLD_S
        asking = [asyncio.create_task(keep_asking(reader, answers)) for _ in range(READERS)]
        await until(lambda: answers)

        # The second match starts while the follower is stuck on the first.
        while len(everyone) < 4 or time.monotonic() < until_s:
            everyone += await play_with_a_reconnect(crowd, await crowd.guests(2))
            assert get(stack.process("match").health)[0] == 200
        await until(metric, stack, LAG, "match")
        async with bus_of(stack, "wallet") as bus:
            asked = GetFates(match_ids=[everyone[-1].match_id])
            assert len((await bus.call("match", asked, Fates)).ended) == 1
        assert set(answers) == {"UNAVAILABLE"}
        for task in asking:
            task.cancel()
        # A stalled machine stops clocks too, under the other causes.
        assert "database" not in [
            line["cause"] for line in logged(stack, "clocks stopped", "match")
        ]
        assert logged(stack, "waiting for the database", "match") == []

        await admin.execute("ROLLBACK")
        await until(lambda: metric(stack, LAG, "match") == 0)
        await eventually(lambda: is_answered(reader))
        for player in everyone:
            seat = player.feed.state.ending.seats[player.feed.match.seat]
            assert [m.id for m in (await player.ListMatches()).matches] == [player.match_id]
            xp, *results = await player.record()
            assert (xp, sum(results)) == (seat.xp, 1)
        await books_balance(stack)
        replays, _ = await invariants.replay_logs(admin)
        assert {replay.table.ending.reason for replay in replays.values()} <= {"won", "drawn"}
        assert await invariants.wrong_history(admin, replays) == []


async def test_records_that_can_be_read_but_not_written_are_refused_rather_than_stale(stack):
    async with Crowd(stack) as crowd, admin_sql(stack.admin_database_url) as admin:
        ann, bob = await crowd.quick_match(FEE)
        await admin.execute("BEGIN; LOCK match.standings IN SHARE MODE")
        assert await ann.record() == (0, 0, 0, 0)
        await asyncio.gather(ann.play_out(), bob.play_out())

        asks = ann.ListMatches(), ann.GetProgress(), ann.GetLeaderboard()
        assert await asyncio.gather(*map(outcome, asks)) == ["UNAVAILABLE"] * 3
        assert (await ann.GetMatch(match_id=ann.match_id)).match.state.HasField("ending")

        await admin.execute("ROLLBACK")
        _, *results = await ann.record()
        assert sum(results) == 1
