"""Players of known strength meet at random, and the server's own code rates them."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from random import Random
from statistics import correlation, median

from cardclash_engine.card_clash.model import Mode, Pick, View
from cardclash_engine.game import Result, side_of
from cardclash_engine.randomness import RandomStream
from cardclash_engine.table.events import Outcome
from cardclash_lab.card_clash.simulation import POLICIES, play_match
from cardclash_match.records.ratings.model import Rating, rate

# Of the strengths behind the dice, on Elo's scale.
_SPREAD = 200


@dataclass(frozen=True)
class League:
    seats: int
    draw_strength: Callable[[Random], float]
    play: Callable[[Sequence[float], Random], Result]  # given each seat's strength


@dataclass(frozen=True)
class Standing:
    """After so many rounds. In each, everybody plays once, but for any who are left over."""

    rounds: int
    rank_correlation: float
    settled: int
    median_deviation: int


def _roll(strengths: Sequence[float], random: Random) -> Result:
    lead = sum(strengths[0::2]) - sum(strengths[1::2])
    return Result.SIDE0 if random.random() < 1 / (1 + 10 ** (-lead / 400)) else Result.SIDE1


def _pick(care: float, view: View, stream: RandomStream) -> Pick:
    is_careful = stream.below(1_000_000) < care * 1_000_000
    return POLICIES["house" if is_careful else "random"](view, stream)


def _play_revealed(strengths: Sequence[float], random: Random) -> Result:
    policies = [partial(_pick, care) for care in strengths]
    return Result.of_totals(*play_match(policies, Mode.REVEALED, random.randbytes(32)).score)


LEAGUES = {
    "bots": League(2, Random.random, _play_revealed),
    "dice": League(2, lambda random: random.gauss(0, _SPREAD), _roll),
    "team-dice": League(4, lambda random: random.gauss(0, _SPREAD), _roll),
}


def simulate(league: League, players: int, rounds: int, seed: int) -> Iterator[Standing]:
    """One standing for each round."""
    random = Random(seed)
    strengths = [league.draw_strength(random) for _ in range(players)]
    ratings = [Rating()] * players
    for played in range(1, rounds + 1):
        order = random.sample(range(players), players)
        for first in range(0, players - league.seats + 1, league.seats):
            seated = order[first : first + league.seats]
            result = league.play([strengths[n] for n in seated], random)
            outcomes = [_outcome(result, seat) for seat in range(league.seats)]
            for n, after in zip(seated, rate([ratings[n] for n in seated], outcomes), strict=True):
                ratings[n] = after
        yield Standing(
            played,
            rank_correlation(strengths, [rating.value for rating in ratings]),
            sum(not rating.provisional for rating in ratings),
            round(median(rating.shown_deviation for rating in ratings)),
        )


def _outcome(result: Result, seat: int) -> Outcome:
    if result is Result.DRAW:
        return Outcome.DRAW
    return Outcome.WIN if (result is Result.SIDE0) == (side_of(seat) == 0) else Outcome.LOSS


def rank_correlation(first: Sequence[float], second: Sequence[float]) -> float:
    """Spearman's. It is 0 if either has no order."""
    if min(len(set(first)), len(set(second))) < 2:
        return 0.0
    return correlation(_ranks(first), _ranks(second))


def _ranks(values: Sequence[float]) -> list[float]:
    """Ties share the mean of their ranks."""
    ordered = sorted(values)
    return [(bisect_left(ordered, v) + bisect_right(ordered, v)) / 2 for v in values]
