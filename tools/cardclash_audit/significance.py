"""The statistical tests of the fairness report. Each gives a p-value."""

from collections import Counter
from collections.abc import Hashable, Sequence
from math import exp, lgamma, log, sqrt
from statistics import NormalDist

# Below this expected count in a cell, Pearson's statistic does not follow chi-squared well.
_MIN_EXPECTED = 5
_TERMS = 100_000


def chi_squared_p(statistic: float, freedom: int) -> float:
    """Wilson and Hilferty's approximation, which suits the hundreds of degrees here."""
    spread = 2 / (9 * freedom)
    return NormalDist().cdf(-((statistic / freedom) ** (1 / 3) - 1 + spread) / sqrt(spread))


def sign_test_p(ahead: int, behind: int) -> float:
    """The chance that a fair coin splits at least this unevenly, either way."""
    n, fewer = ahead + behind, min(ahead, behind)
    logs = (
        lgamma(n + 1) - lgamma(k + 1) - lgamma(n - k + 1) - n * log(2)
        for k in range(max(0, fewer - _TERMS), fewer + 1)
    )
    return min(1.0, 2 * sum(map(exp, logs)))


def at_least_p(wins: int, tries: int, chance: float) -> float:
    """The chance of this many wins or more, if each try wins with `chance`."""
    ways = lgamma(tries + 1)
    logs = (
        ways
        - lgamma(k + 1)
        - lgamma(tries - k + 1)
        + k * log(chance)
        + (tries - k) * log(1 - chance)
        for k in range(wins, tries + 1)
    )
    return min(1.0, sum(map(exp, logs)))


def low_mean_p(mean: float, count: int, expected: float, deviation: float) -> float:
    """The chance that `count` fair draws have a mean this low."""
    return NormalDist(expected, deviation / sqrt(count)).cdf(mean)


class Shuffles:
    """Counts where each card lands, to test that it is as likely in every place."""

    def __init__(self, unshuffled: Sequence[Hashable]) -> None:
        self.count = 0
        self._copies = Counter(unshuffled)
        self._places = len(unshuffled)
        self._landed: Counter[tuple[int, Hashable]] = Counter()

    @property
    def needed(self) -> int:
        return _MIN_EXPECTED * self._places

    @property
    def freedom(self) -> int:
        return (len(self._copies) - 1) * (self._places - 1)

    def add(self, order: Sequence[Hashable]) -> None:
        self.count += 1
        self._landed.update(enumerate(order))

    def statistic(self) -> float:
        pearson = 0.0
        for card, copies in self._copies.items():
            expected = self.count * copies / self._places
            landed = (self._landed[place, card] for place in range(self._places))
            pearson += sum((found - expected) ** 2 for found in landed) / expected
        # One shuffle fills every place once, so its cells are not independent. Unscaled, a fair
        # shuffle would fail far too often.
        return pearson * (self._places - 1) / self._places
