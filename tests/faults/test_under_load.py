"""Restarts while the bench's players, who use the SDK, play match after match."""

import asyncio
import random
import signal

from cardclash_bench import Load
from cardclash_runtime.bus.subjects import SERVICES
from tests.faults.harness import FULL_SIZE, until
from tests.faults.load import playing

OWN_CLOCKS = {"ready_s": 5, "turn_s": 5, "grace_s": 25, "reveal_pause_s": 1.5}
SETTINGS = {"sweep_s": 1} | (OWN_CLOCKS if FULL_SIZE else {})
REPLICAS = dict.fromkeys(SERVICES, 2)


def live_matches(stack):
    return stack.admin_sql("SELECT count(DISTINCT match_id) FROM match.live")[0].count


async def test_a_rolling_restart_of_every_service_voids_and_forfeits_nothing(stack):
    load = Load(220, think_s=(0.5, 2.5)) if FULL_SIZE else Load(8, think_s=(0.1, 0.2))
    async with playing(stack, load):
        # At any moment a few of the players are between matches.
        await until(lambda: live_matches(stack) >= (200 if FULL_SIZE else 6))
        for replica in (1, 2):
            restarts = [(name, replica, signal.SIGTERM) for name in SERVICES]
            await asyncio.gather(*(asyncio.to_thread(stack.restart, *r) for r in restarts))
            print(f"{live_matches(stack)} live matches after the restart of replica {replica}")


async def test_no_ticket_is_stuck_however_often_the_matchmaker_is_killed(stack):
    pauses = random.Random(4)
    async with playing(stack, Load(20 if FULL_SIZE else 4)) as crowd:
        for kill in range(20 if FULL_SIZE else 2):
            await crowd.until_ended(crowd.tally.ended + 1)
            await asyncio.sleep(pauses.uniform(0, 0.1))
            victims = (1, 2) if kill % 2 else (1,)
            await asyncio.gather(
                *(asyncio.to_thread(stack.restart, "matchmaker", n) for n in victims)
            )
