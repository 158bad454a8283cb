"""One Card Clash policy against another, on the server's rules."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TypeAlias

from cardclash_cards.textfile import InputError
from cardclash_engine.card_clash import CARD_CLASH
from cardclash_engine.card_clash.house.policy import TrainedPolicy
from cardclash_engine.card_clash.model import Mode, Pick, Setup, State, View
from cardclash_engine.game import Result
from cardclash_engine.randomness import RandomStream
from cardclash_lab.card_clash import rivals
from cardclash_lab.card_clash.exploiter import blind_weights, revealed_weights
from cardclash_lab.parallel import run_matches
from cardclash_lab.rates import CONFIDENCE, Rate, wilson
from cardclash_lab.scenario import JsonObject, quote

Policy: TypeAlias = Callable[[View, RandomStream], Pick]

POLICIES: dict[str, Policy] = {
    "house": CARD_CLASH.bots[CARD_CLASH.strong_bot],
    "easy": CARD_CLASH.bots[CARD_CLASH.easy_bot],
    "random": rivals.random,
    "strongest": rivals.strongest,
    "weakest": rivals.weakest,
    "saver": rivals.saver,
    "twos": rivals.twos,
    "counter": rivals.counter,
    "exploiter": TrainedPolicy(
        {Mode.REVEALED: revealed_weights.WEIGHTS, Mode.BLIND: blind_weights.WEIGHTS}
    ),
    **CARD_CLASH.bots,
}


@dataclass(frozen=True)
class Tally:
    """From the first policy's side."""

    wins: int
    losses: int
    draws: int

    @property
    def matches(self) -> int:
        return self.wins + self.losses + self.draws

    @property
    def win_rates(self) -> tuple[Rate, Rate]:
        """Each policy's share of the decided matches."""
        decided = self.wins + self.losses
        return wilson(self.wins, decided), wilson(self.losses, decided)

    def to_json(self, names: Sequence[str]) -> JsonObject:
        sides = zip(names, (self.wins, self.losses), self.win_rates, strict=True)
        return {
            "matches": self.matches,
            "draws": self.draws,
            "confidence": CONFIDENCE,
            "policies": [
                {"name": name, "wins": wins, "win_rate": rate.to_json()}
                for name, wins, rate in sides
            ],
        }


def policy_named(name: str) -> Policy:
    if name not in POLICIES:
        raise InputError(f"no policy is called {quote(name)}; choose from {', '.join(POLICIES)}")
    return POLICIES[name]


def simulate(
    first: Policy, second: Policy, mode: Mode, matches: int, *, seed: int, jobs: int | None = None
) -> Tally:
    """The first policy has seat 0 in the even matches and seat 1 in the odd ones."""
    play = partial(_result_for_first, (first, second), mode)
    results = run_matches(play, matches, seed=seed, jobs=jobs)
    return Tally(results[Result.SIDE0], results[Result.SIDE1], results[Result.DRAW])


def play_match(policies: Sequence[Policy], mode: Mode, key: bytes) -> State:
    setup = Setup(mode)
    state = CARD_CLASH.begin(setup, CARD_CLASH.deal(setup, key))
    while CARD_CLASH.result(state) is None:
        picks = [
            policy(CARD_CLASH.view(state, seat), RandomStream(key, f"bot/{state.clash}/{seat}"))
            for seat, policy in enumerate(policies)
        ]
        for seat, pick in enumerate(picks):
            if refusal := CARD_CLASH.check(state, seat, pick):
                raise ValueError(f"seat {seat} picked {pick} in clash {state.clash}: {refusal}")
        state = CARD_CLASH.evolve(state, CARD_CLASH.resolve(state, picks, key))
    return state


def _result_for_first(policies: Sequence[Policy], mode: Mode, index: int, key: bytes) -> Result:
    seat = index % 2
    score = play_match((policies[seat], policies[1 - seat]), mode, key).score
    return Result.of_totals(score[seat], score[1 - seat])
