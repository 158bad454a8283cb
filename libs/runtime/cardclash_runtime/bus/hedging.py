"""Asks again while an answer is awaited.

Until NATS has dropped a frozen replica, that is given its share of the calls and answers none.
"""

import asyncio
from collections.abc import Callable, Coroutine
from typing import Any, TypeVar

_FIRST_WAIT_S = 0.1

T = TypeVar("T")


async def first_answer(ask: Callable[[float], Coroutine[Any, Any, T]], timeout_s: float) -> T:
    """`ask` takes a timeout. The first attempt to end decides, whether it returns or raises."""
    loop = asyncio.get_running_loop()
    deadline_s, wait_s = loop.time() + timeout_s, _FIRST_WAIT_S
    attempts: list[asyncio.Task[T]] = []
    try:
        while True:
            left_s = deadline_s - loop.time()
            attempts.append(asyncio.create_task(ask(left_s)))
            patience_s = wait_s if wait_s < left_s else None
            done, _ = await asyncio.wait(
                attempts, timeout=patience_s, return_when=asyncio.FIRST_COMPLETED
            )
            if done:
                return min(done, key=lambda attempt: attempt.exception() is not None).result()
            wait_s *= 2
    finally:
        for attempt in attempts:
            attempt.cancel()
            # One whose refusal has just arrived still raises that, which asyncio logs as a bug.
            attempt.add_done_callback(lambda ended: ended.cancelled() or ended.exception())
