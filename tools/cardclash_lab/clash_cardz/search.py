"""Searches the legal decks for the one that does best against an opponent.

A candidate is a weight for each card. In a round it plays many matches, each with a new deck drawn
by those weights, and then moves each weight by how well its card's copies went with the score.
Candidates start from all cards alike, from each element and from each published deck. The worse
half drop out after each stage, and the last one's deck is measured on matches that it has not seen.
"""

from collections import Counter
from collections.abc import Iterator, Mapping
from functools import partial
from itertools import count
from math import ceil, exp, log2, sqrt
from random import Random
from statistics import fmean, linear_regression, pstdev
from typing import NamedTuple, TypeAlias

from cardclash_cards import DECK_SIZE, MAX_COPIES, CardSet, Counts
from cardclash_cards.card_set import listed
from cardclash_cards.textfile import InputError
from cardclash_engine.clash_cardz.cards import BEATS, Element
from cardclash_engine.clash_cardz.model import State
from cardclash_engine.randomness import Stream
from cardclash_lab.clash_cardz.contenders import Contender, Listed, house, play, starters
from cardclash_lab.clash_cardz.simulation import RUNS_PER_SEED, Record, simulate
from cardclash_lab.parallel import run_matches

Weights: TypeAlias = Mapping[str, float]
# Groups of card ids, each of which fills an equal part of a deck.
_Pools: TypeAlias = list[list[str]]

_MIN_STAGES = 4
_ROUNDS_PER_STAGE = 3
_MIN_ROUND_MATCHES = 10
# The head start of an element's cards, and of a published deck's for each copy.
_ELEMENT_LEAD = 2.5
_COPY_LEAD = 1.2
# A weight moves by this much for each standard error of evidence, counting at most _MAX_ERRORS.
_STEP = 0.5
_MAX_ERRORS = 3.0


class Scope(NamedTuple):
    start: Contender | None = None  # the only decks to start from
    even: bool = False  # whether a deck must hold as many of one element as of another


class Found(NamedTuple):
    counts: Counts
    record: Record


class _Candidate(NamedTuple):
    weights: Weights
    score: float = 0.0


class _Trial(NamedTuple):
    deck: Listed
    margin: int
    luck: float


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
    pools = _pools(card_set, scope.even)
    candidates = list(map(_Candidate, _starts(card_set, scope.start)))
    stages = max(_MIN_STAGES, ceil(log2(len(candidates))) + 1)
    # Run 0 is the final measurement's.
    seeds = count(seed * RUNS_PER_SEED + 1)
    for stage in range(1, stages + 1):
        size = max(_MIN_ROUND_MATCHES, matches // (stages * len(candidates) * _ROUNDS_PER_STAGE))
        for i in range(len(candidates)):
            for _ in range(_ROUNDS_PER_STAGE):
                weights = candidates[i].weights
                trials = run_matches(
                    partial(_try_a_deck, card_set, pools, weights, opponent),
                    size,
                    seed=next(seeds),
                    jobs=jobs,
                    label=f"Stage {stage} of {stages}, candidate {i + 1} of {len(candidates)}",
                )
                candidates[i] = _learn(weights, sorted(trials.elements()))
        candidates.sort(key=lambda candidate: -candidate.score)
        del candidates[ceil(len(candidates) / 2) :]
    counts = _typical_deck(pools, candidates[0].weights, Random(seed))
    pair = (Contender("found", (listed(counts),)), opponent._replace(name="opponent"))
    test = simulate(card_set, pair, test_matches, seed=seed, jobs=jobs)
    return Found(counts, test.decks["found"])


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
    for contender in [only] if only else [*starters(card_set), house(card_set)]:
        for deck in contender.decks:
            yield {card: _COPY_LEAD * deck.count(card) for card in cards}


def _draw_deck(pools: _Pools, weights: Weights, random: Random) -> Listed:
    """Copies drawn without replacement, each with a chance in proportion to exp(weight)."""
    deck: list[str] = []
    for pool in pools:
        race = sorted((random.expovariate(exp(weights[c])), c) for c in pool * MAX_COPIES)
        deck += [card for _, card in race[: DECK_SIZE // len(pools)]]
    return tuple(deck)


def _typical_deck(pools: _Pools, weights: Weights, random: Random, draws: int = 500) -> Counts:
    """The copies that drawn decks hold most often."""
    held = Counter(
        (card, copy)
        for _ in range(draws)
        for card, copies in Counter(_draw_deck(pools, weights, random)).items()
        for copy in range(copies)
    )
    ranked = [card for (card, _), _ in held.most_common()]
    size = DECK_SIZE // len(pools)
    return Counter(card for pool in pools for card in [c for c in ranked if c in pool][:size])


def _try_a_deck(
    card_set: CardSet, pools: _Pools, weights: Weights, opponent: Contender, index: int, key: bytes
) -> _Trial:
    deck = _draw_deck(pools, weights, Random(key))
    end = play(card_set, (deck, opponent.draw(card_set, Stream(key, "simulated-decks"))), key)
    return _Trial(deck, end.hp[0] - end.hp[1], _luck(end))


def _luck(end: State) -> float:
    """How many more flips seat 0's elements won than the two deck lists predict."""

    def edge(own: Element, other: Element) -> int:
        return (BEATS[own] is other) - (BEATS[other] is own)

    own, other = (Counter(end.cards[card].element for card in deck) for deck in end.decks)
    expected = sum(edge(a, b) * own[a] * other[b] for a in own for b in other) / DECK_SIZE**2
    flips = (reveal.flipped for reveal in end.reveals if reveal.flipped)
    return sum(edge(end.cards[a].element, end.cards[b].element) - expected for a, b in flips)


def _learn(weights: Weights, trials: list[_Trial]) -> _Candidate:
    # Most of a margin is luck of the flips. Taking that out leaves the same mean and less noise.
    lucks, margins = [trial.luck for trial in trials], [trial.margin for trial in trials]
    per_flip = linear_regression(lucks, margins).slope if len(set(lucks)) > 1 else 0.0
    scores = [trial.margin - per_flip * trial.luck for trial in trials]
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
    return _Candidate(moved, mean)
