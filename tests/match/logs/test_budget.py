import asyncio
import time

from cardclash_match.logs import budget
from cardclash_runtime.errors import UnavailableError


async def test_work_is_followed_by_a_rest_that_keeps_it_to_its_share():
    replays = budget.Budget()
    async with replays.turn():
        until_s = time.thread_time() + 0.02
        while time.thread_time() < until_s:
            pass
        worked_until_s = time.monotonic()

    async with replays.turn():
        assert time.monotonic() - worked_until_s >= 0.055


async def test_work_beyond_the_queue_is_refused():
    replays = budget.Budget()

    async def work():
        async with replays.turn():
            pass

    results = await asyncio.gather(
        *(work() for _ in range(budget.MAX_WAITING + 3)), return_exceptions=True
    )

    assert sum(isinstance(result, UnavailableError) for result in results) == 3
