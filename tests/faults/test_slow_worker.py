"""One of two workers runs only now and then."""

import asyncio
import os
import signal
import threading
from contextlib import asynccontextmanager

from tests.faults.harness import FEE, until
from tests.support.operator import logged, metric
from tests.support.players import form, outcome

SETTINGS = {
    "overload_lag_s": 1,
    "stall_s": 20,
    "lease_s": 60,
    "fees": ",".join(map(str, range(FEE, FEE + 100))),
}
REPLICAS = {"match": 2}
FROZEN_FOR_S = 2


@asynccontextmanager
async def slowed(stack, *replicas):
    pids, is_over = [stack.process("match", n).pid for n in replicas], threading.Event()

    def stutter():
        """In a thread that does nothing else, so that they never run long enough to catch up."""
        while not is_over.is_set():
            for number, for_s in ((signal.SIGSTOP, FROZEN_FOR_S), (signal.SIGCONT, 0.1)):
                for pid in pids:
                    os.kill(pid, number)
                is_over.wait(for_s)

    stuttering = asyncio.create_task(asyncio.to_thread(stutter))
    try:
        yield
    finally:
        is_over.set()
        await stuttering


def started(stack):
    return [len(logged(stack, "match started", "match", replica)) for replica in (1, 2)]


async def test_new_matches_go_to_the_other_until_it_has_caught_up(crowd, stack):
    fees = iter(range(FEE, FEE + 100))

    async def start_until_the_first_has_one_more():
        before = started(stack)[0]
        while started(stack)[0] == before:
            await crowd.quick_match(next(fees))

    await start_until_the_first_has_one_more()  # so that the gateway hears from it
    pairs = [await crowd.guests(2) for _ in range(8)]
    async with slowed(stack, 1):
        await until(logged, stack, "leaving new matches to others", "match")
        await asyncio.sleep(3 * FROZEN_FOR_S)  # by when it is overloaded, and not only busy
        before = started(stack)
        await asyncio.gather(*(crowd.quick_match(next(fees), players=two) for two in pairs))
        assert started(stack) == [before[0], before[1] + len(pairs)]

    await until(lambda: not metric(stack, "cardclash_worker_aside", "match"))
    await asyncio.to_thread(stack.wait_until_ready)
    await start_until_the_first_has_one_more()


async def test_new_matches_are_refused_when_both_are_overloaded(crowd, stack):
    await crowd.quick_match(FEE)
    player = await crowd.guest()
    async with slowed(stack, 1, 2), asyncio.timeout(60):
        # A fee that is not on offer, so that no attempt starts anything.
        while await outcome(player.JoinQueue(format=form(FEE - 1))) != "OVERLOADED":
            await asyncio.sleep(0.2)
