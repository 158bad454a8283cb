"""The order in which new streams are served: seated players at once, and idle ones in turn."""

import asyncio
import random
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from cardclash_gateway import metrics
from cardclash_runtime.errors import UnavailableError

# An idle player's stream waits while this many are being opened, seated players' included.
AT_ONCE = 32
AT_ONCE_WHEN_BUSY = 4
# Waiting costs less than coming again, but clients leave a stream that is silent for 8 s.
LONGEST_WAIT_S = 6
_COME_BACK_IN_S = (1, 4)


class Openings:
    def __init__(
        self,
        is_seated: Callable[[str], bool],
        is_busy: Callable[[], bool],
        longest_wait_s: float = LONGEST_WAIT_S,
    ) -> None:
        self._is_seated = is_seated
        self._is_busy = is_busy
        self._longest_wait_s = longest_wait_s
        self._under_way = 0
        self._waiting: dict[asyncio.Event, str] = {}  # the oldest first
        metrics.WAITING_STREAMS.set_function(lambda: len(self._waiting))

    @asynccontextmanager
    async def turn(self, player_id: str) -> AsyncIterator[None]:
        """Open the stream within the block."""
        called = asyncio.Event()
        self._waiting[called] = player_id
        if self._is_seated(player_id):
            self._call(called)
        try:
            self._call_next()
            await self._wait(called)
            yield
        finally:
            self._waiting.pop(called, None)
            self._under_way -= called.is_set()
            self._call_next()

    async def _wait(self, called: asyncio.Event) -> None:
        try:
            async with asyncio.timeout(self._longest_wait_s):
                await called.wait()
        except TimeoutError:
            cause = "this gateway is serving players who are in a match first"
            raise UnavailableError(cause, random.uniform(*_COME_BACK_IN_S)) from None

    def call_the_seated(self) -> None:
        """After news of who is seated."""
        for called in [c for c, player_id in self._waiting.items() if self._is_seated(player_id)]:
            self._call(called)

    def _call_next(self) -> None:
        room = AT_ONCE_WHEN_BUSY if self._is_busy() else AT_ONCE
        while self._waiting and self._under_way < room:
            self._call(next(iter(self._waiting)))

    def _call(self, called: asyncio.Event) -> None:
        del self._waiting[called]
        self._under_way += 1
        called.set()
