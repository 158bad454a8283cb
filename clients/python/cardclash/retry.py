"""When to try again, and for how long."""

import asyncio
import random
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import TypeVar

from cardclash.errors import CardClashError
from cardclash_engine.game import Refusal

T = TypeVar("T")

_FIRST_BACKOFF_S = 0.05
_LONGEST_BACKOFF_S = 1.0
# These pass by themselves, so they are waited out if the server says that it will not take long.
_PASSING = frozenset({"RATE_LIMITED", "OVERLOADED", Refusal.TURN_NOT_OPEN})


@dataclass(frozen=True)
class Retry:
    """`Retry(within_s=0)` makes one attempt at each call."""

    # No attempt begins later than this after the first.
    within_s: float = 30
    # How long one attempt waits for its answer.
    attempt_s: float = 10
    # If the server asks for a longer wait, the error is raised.
    longest_wait_s: float = 5
    # After this long without news of a ticket, lobby, match or settlement, the server is asked.
    poll_s: float = 8
    # Told of each failure that is about to be retried.
    on_retry: Callable[[CardClashError], None] | None = None

    async def run(self, attempt: Callable[[], Awaitable[T]]) -> T:
        deadline_s, failures, in_doubt = time.monotonic() + self.within_s, 0, False
        while True:
            try:
                return await attempt()
            except CardClashError as error:
                wait_s = self._wait_s(error, failures, in_doubt)
                in_doubt = in_doubt or error.reason == "UNAVAILABLE"
                if wait_s is None or time.monotonic() + wait_s >= deadline_s:
                    raise
                if self.on_retry:
                    self.on_retry(error)
            failures += 1
            await asyncio.sleep(wait_s)

    def _wait_s(self, error: CardClashError, failures: int, in_doubt: bool) -> float | None:
        if error.retry_after_s > self.longest_wait_s:
            # Being turned away does not say that an earlier attempt, left unanswered, did nothing.
            return self.longest_wait_s if in_doubt and error.reason == "OVERLOADED" else None
        if error.reason == "UNAVAILABLE" or (error.reason in _PASSING and error.retry_after_s):
            return max(error.retry_after_s, backoff_s(failures))
        return None


def backoff_s(failures: int) -> float:
    """Spread out, so that the clients of a lost gateway do not all return at once."""
    ceiling_s = min(_LONGEST_BACKOFF_S, _FIRST_BACKOFF_S * (1 << min(failures, 10)))
    return random.uniform(ceiling_s / 2, ceiling_s)
