"""An outage that lasts as long as a player may stay away."""

import asyncio

import pytest

from cardclash_engine.table.events import MatchEnded, Moved, SeatDisconnected
from cardclash_proto.v1 import match_pb2
from tests.faults.harness import (
    FEE,
    FULL_SIZE,
    GRANT,
    OUTAGES,
    come_back,
    during,
    log_of,
    transfers,
    until,
)
from tests.support.players import play_turn

GRACE_S = 25 if FULL_SIZE else 4
SETTINGS = {"grace_s": GRACE_S} | ({} if FULL_SIZE else {"lease_s": 3.5})
REPLICAS = {"gateway": 2}
CAUSES = ["every gateway freezes", "PostgreSQL crashes"]
CAUSES += ["NATS is killed", "the worker stalls"] if FULL_SIZE else []


@pytest.mark.parametrize("cause", CAUSES)
async def test_a_long_outage_voids_the_match_and_returns_the_fees(crowd, stack, cause):
    players = await crowd.quick_match(FEE)
    match_id = players[0].match_id
    await play_turn(*players)

    async with during(*OUTAGES[cause](stack)):
        await asyncio.sleep(GRACE_S + 1)
    await asyncio.to_thread(stack.wait_until_ready)

    [(_, ending)] = await until(log_of, stack, match_id, MatchEnded)
    assert ending.reason == "outage"
    await until(lambda: transfers(stack, match_id) == ["fee", "refund"])
    for player in players:
        back = await come_back(crowd, player)
        assert (await back.balance(), await back.record()) == (GRANT, (0, 0, 0, 0))


async def test_staying_away_after_an_outage_earns_no_refund(crowd, stack):
    stayer, absentee = await crowd.guests(2)
    await play_turn(*await crowd.quick_match(FEE, players=[stayer, absentee]))

    async with during(stack.held_down("gateway", 2)):
        ending = await stayer.feed.ending()

    assert ending.reason == match_pb2.END_REASON_DISCONNECTED
    assert (await stayer.feed.settlement()).balance == GRANT + FEE
    seat = absentee.feed.match.seat
    cut_off_ms, cut = log_of(stack, stayer.match_id, SeatDisconnected)[-1]
    assert cut == SeatDisconnected(seat, cut_off=True)
    assert ending.ended_at_ms >= cut_off_ms + 1000 * GRACE_S


async def test_a_pick_acknowledged_just_before_the_worker_dies_is_in_the_log(crowd, stack):
    players = await crowd.quick_match(FEE)
    match_id = players[0].match_id
    await play_turn(*players)

    await players[0].move(slot=2)
    async with during(stack.held_down("match")):
        await asyncio.sleep(30 if FULL_SIZE else GRACE_S + 0.5)

    for player in players:
        ending = await player.feed.ending()
        assert ending.reason == match_pb2.END_REASON_SERVER_RESTARTED
        assert not any(seat.forfeited for seat in ending.seats)
        assert (await player.feed.settlement()).balance == GRANT
    _, last = log_of(stack, match_id, Moved)[-1]
    assert (last.seat, last.turn, last.move.slot, last.made_by) == (0, 2, 2, "player")
    assert transfers(stack, match_id) == ["fee", "refund"]
