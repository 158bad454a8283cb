"""Keeps work that players can ask for at will from crowding live matches off the event loop."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from cardclash_runtime.errors import UnavailableError

SHARE = 0.25
MAX_WAITING = 200


class Budget:
    """Blocks run one at a time, with rests that hold them to `SHARE` of a core."""

    def __init__(self) -> None:
        self._lock = asyncio.Lock()
        self._waiting = 0
        self._rested_at_s = 0.0

    @asynccontextmanager
    async def turn(self) -> AsyncIterator[None]:
        if self._waiting >= MAX_WAITING:
            raise UnavailableError("too many finished matches are being read", retry_after_s=1)
        self._waiting += 1
        try:
            async with self._lock:
                await asyncio.sleep(max(0, self._rested_at_s - time.monotonic()))
                before_s = time.thread_time()
                yield
                used_s = time.thread_time() - before_s
                self._rested_at_s = time.monotonic() + used_s * (1 / SHARE - 1)
        finally:
            self._waiting -= 1
