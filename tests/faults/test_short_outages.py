"""An outage of ours never decides a match."""

import asyncio

import pytest

from cardclash_proto.v1 import match_pb2
from cardclash_runtime.ids import now_ms
from tests.faults.harness import (
    FEE,
    FULL_SIZE,
    OUTAGES,
    automatic_picks_ms,
    come_back,
    during,
    until,
)

TURN_S = 5 if FULL_SIZE else 2
SETTINGS = {"turn_s": TURN_S} | ({"grace_s": 25} if FULL_SIZE else {})
REPLICAS = {"gateway": 2}
# The log's times and the test's come from two clocks.
SLACK_MS = 50
CAUSES = [c for c in OUTAGES if FULL_SIZE or c not in ("every gateway freezes", "NATS freezes")]


@pytest.mark.parametrize("cause", CAUSES)
async def test_no_pick_is_made_for_anyone_and_the_clash_reopens_in_full(crowd, stack, cause):
    first, second = await crowd.guests(2)
    await crowd.quick_match(FEE, players=[first, second])
    match_id = first.match_id

    async with during(*OUTAGES[cause](stack)):
        began_ms = now_ms()
        await asyncio.sleep(TURN_S + 0.5)
        over_ms = now_ms()
        if cause.startswith("a gateway"):
            await first.feed.until(lambda: any(s.disconnected for s in first.feed.state.seats))
            second = await come_back(crowd, second)

    await asyncio.to_thread(stack.wait_until_ready)
    if cause.startswith("NATS"):
        first, second = [await come_back(crowd, player) for player in (first, second)]
    picks_ms = await until(
        lambda: [at for at in automatic_picks_ms(stack, match_id) if at > began_ms]
    )
    assert picks_ms[0] >= over_ms + 1000 * TURN_S - SLACK_MS
    await first.Leave(match_id=match_id)
    for player in (first, second):
        assert (await player.feed.ending()).reason == match_pb2.END_REASON_LEFT
        assert player.feed.state.card_clash.clashes == first.feed.state.card_clash.clashes
