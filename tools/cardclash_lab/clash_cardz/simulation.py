"""A round robin of Clash Cardz decks."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import combinations
from typing import NamedTuple

from cardclash_cards import CardSet
from cardclash_engine.clash_cardz.cards import Kind
from cardclash_engine.clash_cardz.model import What
from cardclash_engine.randomness import RandomStream
from cardclash_lab.clash_cardz.contenders import Contender, play
from cardclash_lab.parallel import run_matches
from cardclash_lab.rates import Rate, wilson

# Runs that share a seed keep their keys apart by a number below this.
RUNS_PER_SEED = 1_000_000


@dataclass
class Record:
    wins: int = 0
    losses: int = 0
    draws: int = 0

    def add(self, margin: int, times: int) -> None:
        self.wins += times * (margin > 0)
        self.losses += times * (margin < 0)
        self.draws += times * (margin == 0)

    @property
    def matches(self) -> int:
        return self.wins + self.losses + self.draws

    @property
    def win_rate(self) -> Rate:
        """Its share of the decided matches."""
        return wilson(self.wins, self.wins + self.losses)


class _Outcome(NamedTuple):
    lead: int  # 1, 0 or -1, for the pairing's first contender
    first_side: int
    knockout: bool
    turns: int
    held: tuple[frozenset[str], ...]  # the cards that only the first, or the second, brought
    fired: tuple[Kind, ...]


@dataclass
class Results:
    card_set: CardSet
    seats: int
    seed: int
    decks: dict[str, Record] = field(default_factory=lambda: defaultdict(Record))
    pairings: dict[tuple[str, str], Record] = field(default_factory=lambda: defaultdict(Record))
    # Over the matches in which just one side brought the card.
    cards: dict[str, Record] = field(default_factory=lambda: defaultdict(Record))
    side0: Record = field(default_factory=Record)
    knockouts: int = 0
    lengths: Counter[int] = field(default_factory=Counter)
    activations: Counter[Kind] = field(default_factory=Counter)
    matches_fired_in: Counter[Kind] = field(default_factory=Counter)

    @property
    def matches(self) -> int:
        return self.side0.matches

    @property
    def knockout_rate(self) -> Rate:
        return wilson(self.knockouts, self.matches)

    @property
    def mean_turns(self) -> float:
        return sum(turns * n for turns, n in self.lengths.items()) / self.matches

    def add(self, pairing: tuple[str, str], outcome: _Outcome, times: int) -> None:
        self.pairings[pairing].add(outcome.lead, times)
        for name, held, sign in zip(pairing, outcome.held, (1, -1), strict=True):
            self.decks[name].add(sign * outcome.lead, times)
            for card in held:
                self.cards[card].add(sign * outcome.lead, times)
        self.side0.add(-outcome.lead if outcome.first_side else outcome.lead, times)
        self.knockouts += times * outcome.knockout
        self.lengths[outcome.turns] += times
        self.activations.update(outcome.fired * times)
        self.matches_fired_in.update(list(set(outcome.fired)) * times)


def simulate(
    card_set: CardSet,
    contenders: Sequence[Contender],
    matches: int,
    *,
    seats: int = 2,
    seed: int,
    jobs: int | None = None,
) -> Results:
    """Each pair plays `matches`, changing sides every match. Teammates are the same contender."""
    results = Results(card_set, seats, seed)
    pairs = list(combinations(contenders, 2))
    for number, (first, second) in enumerate(pairs):
        outcomes = run_matches(
            partial(_play_one, card_set, (first, second), seats),
            matches,
            seed=seed * RUNS_PER_SEED + number,
            jobs=jobs,
            label=f"Pairing {number + 1} of {len(pairs)}",
        )
        for outcome, times in outcomes.items():
            results.add((first.name, second.name), outcome, times)
    return results


def _play_one(
    card_set: CardSet, pair: Sequence[Contender], seats: int, index: int, key: bytes
) -> _Outcome:
    first = index % 2
    draws = RandomStream(key, "simulated-decks")
    decks = [pair[(seat + first) % 2].draw(card_set, draws) for seat in range(seats)]
    end = play(card_set, decks, key)
    margin = end.hp[first] - end.hp[1 - first]
    own, other = (frozenset[str]().union(*decks[side::2]) for side in (first, 1 - first))
    fired = [
        step.effect
        for reveal in end.reveals
        for step in reveal.steps
        if step.effect and step.what is What.ACTIVATED
    ]
    return _Outcome(
        (margin > 0) - (margin < 0),
        first,
        knockout=min(end.hp) <= 0,
        turns=sum(1 for reveal in end.reveals if reveal.flipped),
        held=(own - other, other - own),
        fired=tuple(fired),
    )
