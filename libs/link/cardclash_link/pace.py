"""How soon a gateway may send again: at once while it is quiet, and in batches under load.

Each message wakes NATS, a worker and PostgreSQL, which costs more than its commands.
"""

import math

# So many can go without a wait, after a quiet spell.
_BURST = 5


class Pace:
    """One sending for each `interval_s`, on average."""

    def __init__(self, interval_s: float) -> None:
        self._interval_s = interval_s
        self._next_s = -math.inf

    def wait_after_sending_s(self, now_s: float) -> float:
        self._next_s = max(self._next_s, now_s - _BURST * self._interval_s) + self._interval_s
        return max(0, self._next_s - now_s)
