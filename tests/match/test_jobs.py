"""Hosting and records, each in a process of its own."""

import asyncio
import signal
import subprocess
from contextlib import asynccontextmanager

import pytest

from cardclash_proto.bus.v1.calls_pb2 import ListSetAside, Locate, Location, SetAsideList
from cardclash_runtime.errors import UnavailableError
from tests.e2e.conftest import PATIENT
from tests.faults.harness import FEE, during, until
from tests.stack.commands import CARDCLASH, environment, refusal
from tests.support.operator import metric
from tests.support.players import Crowd, refused
from tests.support.services import bus_of
from tests.support.stack import Stack

LAG = "cardclash_records_lag_seconds"


@pytest.fixture(scope="module")
def stack():
    with Stack(PATIENT | {"match_jobs": "hosting", "sweep_s": 0.2}) as stack:
        yield stack


@asynccontextmanager
async def keeping_records(stack):
    settings = environment(
        database_url=stack.database_url("match"),
        nats_url=stack.nats_url("match"),
        metrics_address="127.0.0.1:0",
    )
    command = [*CARDCLASH, "serve", "match", "--jobs", "records"]
    process = subprocess.Popen(command, env=settings, stderr=subprocess.PIPE)
    try:
        assert await asyncio.to_thread(any, (b'"ready"' in line for line in process.stderr))
        yield
    finally:
        process.send_signal(signal.SIGTERM)
        _, log = await asyncio.to_thread(process.communicate)
    assert process.returncode == 0, log


async def win(crowd):
    """The winner of a paid match, the moment that it has seen the ending."""
    ann, bob = await crowd.quick_match(FEE)
    await asyncio.gather(ann.move(), bob.move())
    await asyncio.gather(ann.feed.turn(2), bob.feed.turn(2))
    await bob.Leave(match_id=bob.match_id)
    await ann.feed.ending()
    return ann


async def assert_on_record(winner):
    xp = winner.feed.state.ending.seats[winner.feed.match.seat].xp
    record, history, board = await asyncio.gather(
        winner.record(), winner.ListMatches(), winner.GetLeaderboard(page_size=100)
    )
    assert record == (xp, 1, 0, 0)
    assert [match.id for match in history.matches] == [winner.match_id]
    assert (winner.id, xp) in [(leader.player.id, leader.xp) for leader in board.leaders]


async def test_hosting_alone_plays_and_pays_and_records_alone_catches_up(stack):
    async with Crowd(stack) as crowd, bus_of(stack, "gateway") as bus:
        winner = await win(crowd)
        assert (await winner.feed.settlement()).coins == 2 * FEE
        with refused("UNAVAILABLE"):
            await winner.GetProgress()
        await until(metric, stack, LAG, "match")

        async with during(stack.held_down("match", number=signal.SIGINT)), keeping_records(stack):
            await assert_on_record(winner)
            assert (await winner.GetMatch(match_id=winner.match_id)).match.id == winner.match_id
            for call, answer in ((Locate(), Location), (ListSetAside(), SetAsideList)):
                with pytest.raises(UnavailableError):
                    await bus.call("match", call, answer)
        await asyncio.to_thread(stack.wait_until_ready)


async def test_together_they_show_an_ending_in_the_records_at_once(stack):
    async with Crowd(stack) as crowd, keeping_records(stack):
        for _ in range(5):
            await assert_on_record(await win(crowd))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["match", "--jobs", "history"], "CARDCLASH_MATCH_JOBS"),
        (["match", "--jobs", ","], "CARDCLASH_MATCH_JOBS"),
        (["wallet", "--jobs", "records"], "only for the match service"),
    ],
)
def test_a_wrong_choice_of_jobs_is_refused(arguments, cause):
    assert cause in refusal("serve", *arguments)
