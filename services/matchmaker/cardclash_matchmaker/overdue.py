"""Measures how long players have waited for a match that should have started."""

import time
from collections.abc import Awaitable, Callable

from cardclash_matchmaker import metrics


class Overdue:
    """Apart from the work that it measures, which may be what is stuck."""

    def __init__(self, stage: str, read_s: Callable[[], Awaitable[float]]) -> None:
        self._read_s = read_s
        self._due_at_s: float | None = None
        metrics.START_OVERDUE.labels(stage).set_function(self._seconds)

    async def measure(self) -> None:
        overdue_s = await self._read_s()
        self._due_at_s = time.monotonic() - overdue_s if overdue_s else None

    def _seconds(self) -> float:
        # It goes on growing while a lock keeps the tables from being read.
        return 0 if self._due_at_s is None else time.monotonic() - self._due_at_s
