"""How far gRPC's queue of finished work is behind.

An overloaded gateway's backlog builds up there, where the event loop's own lateness does not show
it. Every stream write passes through that queue, so the fastest one tells its length. A slow
client only makes its own writes slow.
"""

import math

# Fewer could all be to slow clients, and are no load anyway.
_ENOUGH_WRITES = 50


class WriteLag:
    def __init__(self) -> None:
        self._fastest_s = math.inf
        self._writes = 0

    def note(self, took_s: float) -> None:
        self._writes += 1
        self._fastest_s = min(self._fastest_s, took_s)

    def take_s(self) -> float:
        """Since the last time."""
        lag_s = self._fastest_s if self._writes >= _ENOUGH_WRITES else 0
        self._fastest_s, self._writes = math.inf, 0
        return lag_s
