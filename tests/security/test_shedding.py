"""On a stack of its own, since any stall of the machine makes this one refuse matches."""

import asyncio

import pytest

from cardclash_runtime.ids import new_id
from tests.faults.harness import FEE, during
from tests.security.test_limits import finish, is_accepted
from tests.support.players import eventually, outcome, play_turn

SETTINGS = {"overload_lag_s": 0.5}


@pytest.mark.parametrize("service", ["gateway", "match"])
async def test_a_service_that_runs_late_sheds_new_matches_only(crowd, stack, service):
    late = await crowd.guest()
    await eventually(lambda: is_accepted(late))
    players = await crowd.quick_match(FEE)

    async def is_shed_after_a_stall():
        async with during(stack.frozen(service)):
            await asyncio.sleep(1.4)
        # No such match exists, so this call begins nothing when it is let through.
        return await outcome(late.Rematch(match_id=new_id(), fee=FEE)) == "OVERLOADED"

    await eventually(is_shed_after_a_stall)
    await play_turn(*players)
    await eventually(lambda: is_accepted(late))
    await finish(players)
