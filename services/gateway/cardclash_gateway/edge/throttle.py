"""Keeps callers who ask for far more than a player does from slowing the players down.

Rate limits count each caller's calls. But calls differ in cost, a refusal costs too, and a few
callers who all stay within the limits could fill a gateway. So each caller also has an allowance of
work. Beyond it, such callers take turns at one small share between them.

One unit of work is a small unary call, or a kilobyte of a message.
"""

import asyncio
import time
from collections.abc import Callable
from functools import partial
from typing import TypeAlias
from weakref import WeakValueDictionary

from cardclash_gateway import metrics
from cardclash_runtime.errors import ApiError

CALL = 1.0
UNARY_COMMAND = 0.25
COMMAND = 0.02  # on a stream
EXTRA_FRAME = 0.25  # a ping, or a part of a message
BYTE = 1 / 1024
JSON_REQUEST_BYTE = 4 * BYTE

# Both are in proportion to CALLS_PER_SECOND, and a caller who is alone can always reach that.
_OWN_SHARE = 1 / 50
_COMMON_SHARE = 1.25
_BURST_S = 10
# Of one payer's requests: as many as the rate limit lets through at once.
_WAITING_SHARE = 5
# A lower limit on each player does not make the gateway any smaller.
_LEAST_CALLS_PER_SECOND = 100

# Adds work that could not be known beforehand, such as the response's size.
Charge: TypeAlias = Callable[[float], object]


def for_play(player_id: str) -> str:
    """A payer apart, so that nothing else that a player has asked for can delay a pick."""
    return f"play {player_id}"


class _Line(asyncio.Lock):
    waiting = 0


class Throttle:
    def __init__(self, calls_per_second: int, now_s: Callable[[], float] = time.monotonic) -> None:
        calls_per_second = max(calls_per_second, _LEAST_CALLS_PER_SECOND)
        self._max_waiting = calls_per_second * _WAITING_SHARE
        self._own_s = 1 / (calls_per_second * _OWN_SHARE)
        self._common_s = 1 / (calls_per_second * _COMMON_SHARE)
        self._now_s = now_s
        self._paid_off_at_s: dict[str, float] = {}
        self._common_free_at_s = 0.0
        self._common_line = asyncio.Lock()
        self._own_lines: WeakValueDictionary[str, _Line] = WeakValueDictionary()

    def allows(self, payer: str, work: float) -> bool:
        """Takes it from the payer's own allowance, if any of that is left."""
        if self._paid_off_at_s.get(payer, 0) - self._now_s() >= _BURST_S:
            return False
        self.charge(payer, work)
        return True

    def charge(self, payer: str, work: float) -> None:
        since_s = max(self._paid_off_at_s.get(payer, 0), self._now_s())
        self._paid_off_at_s[payer] = since_s + work * self._own_s

    async def turn(self, payer: str, work: float) -> Charge:
        if self.allows(payer, work):
            return partial(self.charge, payer)
        metrics.THROTTLED.inc()
        # One place in the common line for each payer, however many calls it has made at once.
        own_line = self._own_lines.setdefault(payer, _Line())
        if own_line.waiting >= self._max_waiting:
            metrics.REFUSALS.labels("RATE_LIMITED").inc()
            raise ApiError("RATE_LIMITED", "too many calls at once", retry_after_s=1)
        own_line.waiting += 1
        try:
            async with own_line, self._common_line:
                while (wait_s := self._common_free_at_s - self._now_s()) > 0:
                    await asyncio.sleep(wait_s + 0.001)
                self._charge_common(work)
        finally:
            own_line.waiting -= 1
        return self._charge_common

    async def pay_late(self, payer: str, work: float) -> None:
        """For work that has been done, and so cannot be refused."""
        try:
            await self.turn(payer, work)
        except ApiError as error:
            await asyncio.sleep(error.retry_after_s)

    def _charge_common(self, work: float) -> None:
        since_s = max(self._common_free_at_s, self._now_s())
        self._common_free_at_s = since_s + work * self._common_s

    def forget_idle(self) -> None:
        now_s = self._now_s()
        self._paid_off_at_s = {key: at for key, at in self._paid_off_at_s.items() if at > now_s}
