"""Rates measured by simulation, with their uncertainty."""

from math import sqrt
from statistics import NormalDist
from typing import NamedTuple

CONFIDENCE = 0.95


class Rate(NamedTuple):
    """A share from 0 to 1 and its confidence interval."""

    rate: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{100 * self.rate:.1f} % ({100 * self.low:.1f}–{100 * self.high:.1f})"

    def to_json(self) -> dict[str, float]:
        return {key: round(value, 5) for key, value in self._asdict().items()}


def wilson(successes: int, trials: int, confidence: float = CONFIDENCE) -> Rate:
    """Wilson's score interval, which stays honest near 0 and 1 and for few trials."""
    if trials == 0:
        return Rate(0.0, 0.0, 1.0)
    z = NormalDist().inv_cdf((1 + confidence) / 2)
    rate = successes / trials
    centre = (successes + z * z / 2) / (trials + z * z)
    spread = z * sqrt(trials * rate * (1 - rate) + z * z / 4) / (trials + z * z)
    return Rate(rate, max(0.0, min(rate, centre - spread)), min(1.0, max(rate, centre + spread)))
