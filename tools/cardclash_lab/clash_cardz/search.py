"""Searches the legal decks for the one that does best against an opponent.

A candidate is a weight for each card. In a round it plays many matches, each with a new deck drawn
by those weights, and then moves each weight by how well its card's copies went with the score.
Candidates start from all cards alike, from each element and from each starter deck. After a stage
of rounds their typical decks race, and only the best go on. The last one's deck is then measured
on matches that played no part in choosing it.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from itertools import count
from math import exp, sqrt
from random import Random
from statistics import fmean, linear_regression, pstdev
from typing import NamedTuple, TypeAlias

from cardclash_cards import DECK_SIZE, MAX_COPIES, CardSet, Counts
from cardclash_cards.textfile import InputError
from cardclash_engine.clash_cardz.cards import BEATS, Element
from cardclash_engine.clash_cardz.model import State
from cardclash_engine.randomness import RandomStream
from cardclash_lab.clash_cardz.contenders import Contender, Listed, play, starters
from cardclash_lab.clash_cardz.simulation import RUNS_PER_SEED, Record
from cardclash_lab.parallel import run_matches

Weights: TypeAlias = Mapping[str, float]
# Groups of card ids, each of which fills an equal part of a deck.
_Pools: TypeAlias = list[list[str]]
_Draw: TypeAlias = Callable[[Random], Listed]

# Each stage's share of the matches, and how many candidates survive it.
_STAGES = ((0.6, 3), (0.25, 1), (0.15, 1))
_ROUNDS_PER_STAGE = 6
_MIN_ROUND_MATCHES = 10
# The head start of an element's cards, and of a deck's for each copy.
_ELEMENT_LEAD = 3.5
_COPY_LEAD = 1.2
# A weight moves by this much for each standard error of evidence, counting at most _MAX_ERRORS.
_STEP = 0.5
_MAX_ERRORS = 3.0
# A margin tells more than a win does, but only up to a point: the aim is to win often, not big.
_MAX_MARGIN = 600


class Scope(NamedTuple):
    start: Contender | None = None  # the only decks to start from
    even: bool = False  # whether a deck must hold as many of one element as of another
    seats: int = 2  # in 2v2 the opponent has the three other seats, as the house would


class Found(NamedTuple):
    counts: Counts
    record: Record


class _Trial(NamedTuple):
    deck: Listed
    margin: int
    luck: float


@dataclass(frozen=True)
class _Arena:
    card_set: CardSet
    opponent: Contender
    seats: int

    def trial(self, draw: _Draw, index: int, key: bytes) -> _Trial:
        deck, stream = draw(Random(key)), RandomStream(key, "simulated-decks")
        others = [self.opponent.draw(self.card_set, stream) for _ in range(self.seats - 1)]
        end = play(self.card_set, (deck, *others), key)
        return _Trial(deck, end.hp[0] - end.hp[1], _luck(end))


def search(
    card_set: CardSet,
    opponent: Contender,
    scope: Scope,
    matches: int,
    *,
    test_matches: int,
    seed: int,
    jobs: int | None = None,
) -> Found:
    """Spend about `matches` on the search, and then `test_matches` on measuring its deck."""
    arena, pools = _Arena(card_set, opponent, scope.seats), _pools(card_set, scope.even)
    seeds = count(seed * RUNS_PER_SEED)

    def run(draw: _Draw, size: int, label: str) -> list[_Trial]:
        trial = partial(arena.trial, draw)
        return sorted(run_matches(trial, size, seed=next(seeds), jobs=jobs, label=label).elements())

    candidates = list(_starts(card_set, scope.start))
    for stage, (share, survivors) in enumerate(_STAGES, 1):
        size = max(
            _MIN_ROUND_MATCHES, int(matches * share / len(candidates) / (_ROUNDS_PER_STAGE + 1))
        )
        raced = []
        for number, weights in enumerate(candidates, 1):
            label = f"Stage {stage} of {len(_STAGES)}, candidate {number} of {len(candidates)}"
            for _ in range(_ROUNDS_PER_STAGE):
                weights = _learn(weights, run(partial(_draw_deck, pools, weights), size, label))
            deck = _typical_deck(pools, weights, Random(seed))
            raced.append((fmean(_scores(run(partial(_always, deck), size, label))), deck, weights))
        raced.sort(key=lambda entry: -entry[0])
        candidates = [weights for _, _, weights in raced[:survivors]]
    _, best, _ = raced[0]
    record = Record()
    for trial in run(partial(_always, best), test_matches, "Measuring"):
        record.add(trial.margin, times=1)
    return Found(Counter(best), record)


def _pools(card_set: CardSet, even: bool) -> _Pools:
    if not even:
        return [list(card_set.cards)]
    pools = [[c.id for c in card_set.cards.values() if c.element is element] for element in Element]
    if any(len(pool) * MAX_COPIES * len(pools) < DECK_SIZE for pool in pools):
        raise InputError("the set has too few cards of some element for an even deck")
    return pools


def _starts(card_set: CardSet, only: Contender | None) -> Iterator[Weights]:
    cards = card_set.cards
    if only is None or not only.decks:
        yield dict.fromkeys(cards, 0.0)
    if only is None:
        for element in Element:
            yield {card.id: _ELEMENT_LEAD * (card.element is element) for card in cards.values()}
    for contender in [only] if only else starters(card_set):
        for deck in contender.decks:
            yield {card: _COPY_LEAD * deck.count(card) for card in cards}


def _draw_deck(pools: _Pools, weights: Weights, random: Random) -> Listed:
    """Copies drawn without replacement, each with a chance in proportion to exp(weight)."""
    deck: list[str] = []
    for pool in pools:
        race = sorted((random.expovariate(exp(weights[c])), c) for c in pool * MAX_COPIES)
        deck += [card for _, card in race[: DECK_SIZE // len(pools)]]
    return tuple(deck)


def _typical_deck(pools: _Pools, weights: Weights, random: Random, draws: int = 300) -> Listed:
    """The copies that drawn decks hold most often."""
    held = Counter(
        (card, copy)
        for _ in range(draws)
        for card, copies in Counter(_draw_deck(pools, weights, random)).items()
        for copy in range(copies)
    )
    ranked = [card for (card, _), _ in held.most_common()]
    size = DECK_SIZE // len(pools)
    return tuple(card for pool in pools for card in [c for c in ranked if c in pool][:size])


def _always(deck: Listed, random: Random) -> Listed:
    return deck


def _luck(end: State) -> float:
    """How many more flips side 0's elements won than the deck lists predict."""

    def edge(own: Element, other: Element) -> int:
        return (BEATS[own] is other) - (BEATS[other] is own)

    luck = 0.0
    for seat in range(0, len(end.decks), 2):
        lane = slice(seat, seat + 2)
        own, other = (Counter(end.cards[card].element for card in d) for d in end.decks[lane])
        expected = sum(edge(a, b) * own[a] * other[b] for a in own for b in other) / DECK_SIZE**2
        flips = (reveal.flipped[lane] for reveal in end.reveals if reveal.flipped)
        luck += sum(edge(end.cards[a].element, end.cards[b].element) - expected for a, b in flips)
    return luck


def _scores(trials: list[_Trial]) -> list[float]:
    # Most of a margin is luck of the flips. Taking that out leaves much less noise.
    lucks = [trial.luck for trial in trials]
    margins = [max(-_MAX_MARGIN, min(trial.margin, _MAX_MARGIN)) for trial in trials]
    per_flip = linear_regression(lucks, margins).slope if pstdev(lucks) > 0.01 else 0.0
    return [margin - per_flip * luck for margin, luck in zip(margins, lucks, strict=True)]


def _learn(weights: Weights, trials: list[_Trial]) -> Weights:
    scores = _scores(trials)
    mean, spread = fmean(scores), pstdev(scores) or 1.0
    evidence, copies, squares = (dict.fromkeys(weights, 0.0) for _ in range(3))
    for trial, score in zip(trials, scores, strict=True):
        for card, held in Counter(trial.deck).items():
            evidence[card] += held * (score - mean) / spread
            copies[card] += held
            squares[card] += held * held
    moved = {}
    for card, weight in weights.items():
        # The 1 keeps a card that hardly ever varied from counting as evidence.
        errors = evidence[card] / sqrt(squares[card] - copies[card] ** 2 / len(trials) + 1)
        moved[card] = weight + _STEP * max(-_MAX_ERRORS, min(errors, _MAX_ERRORS))
    return moved
