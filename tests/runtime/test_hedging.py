import asyncio
import gc
from contextlib import suppress
from unittest.mock import Mock

import pytest

from cardclash_runtime.bus.hedging import first_answer


class Replicas:
    """The first `frozen` calls get no answer."""

    def __init__(self, frozen):
        self.frozen, self.asked, self.waiting = frozen, 0, 0

    async def ask(self, timeout_s):
        self.asked += 1
        if self.asked > self.frozen:
            return self.asked
        self.waiting += 1
        try:
            await asyncio.sleep(timeout_s)
        finally:
            self.waiting -= 1
        raise TimeoutError


@pytest.mark.parametrize("frozen", [0, 2])
async def test_a_call_is_repeated_until_one_is_answered_and_the_others_are_dropped(frozen):
    replicas = Replicas(frozen)
    assert await first_answer(replicas.ask, timeout_s=300) == frozen + 1
    await asyncio.sleep(0)
    assert (replicas.asked, replicas.waiting) == (frozen + 1, 0)


async def test_a_call_that_nobody_answers_times_out_after_few_attempts():
    replicas = Replicas(frozen=100)
    with pytest.raises(TimeoutError):
        await first_answer(replicas.ask, timeout_s=0.5)
    assert replicas.asked <= 3


async def test_an_attempt_that_fails_as_it_is_dropped_is_not_logged_as_a_bug(monkeypatch):
    gc.collect()  # other tests' tasks
    monkeypatch.setattr(asyncio.get_running_loop(), "call_exception_handler", logged := Mock())
    replicas = Replicas(frozen=1)

    async def ask(timeout_s):
        with suppress(asyncio.CancelledError):
            return await replicas.ask(timeout_s)
        raise ConnectionError

    assert await first_answer(ask, timeout_s=300) == 2
    for _ in range(3):
        await asyncio.sleep(0)
    gc.collect()
    logged.assert_not_called()
