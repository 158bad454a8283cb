"""Card Clash scenarios: a deal and both seats' moves, run on the server's rules."""

from collections import Counter
from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from cardclash_engine.card_clash import CARD_CLASH
from cardclash_engine.card_clash.cards import BY_CODE, DECK
from cardclash_engine.card_clash.model import Deal, Mode, Pick, Setup, State
from cardclash_engine.game import Refusal
from cardclash_engine.randomness import fingerprint
from cardclash_lab.scenario import JsonObject, Scenario, Strict, parse, quote, result_name

SEATS = 2

_BOTS = {"house": CARD_CLASH.strong_bot, "easy": CARD_CLASH.easy_bot} | {
    policy: policy for policy in CARD_CLASH.bots
}


def _policy_named(name: str) -> str:
    if name not in _BOTS:
        raise ValueError(f"should be one of {', '.join(_BOTS)}, not {quote(name)}")
    return _BOTS[name]


def _check_top(codes: list[str]) -> list[str]:
    for code, copies in Counter(codes).items():
        if code not in BY_CODE:
            raise ValueError(f'{quote(code)} is no card; write them like "10H", "AS" or "Joker"')
        if copies > (in_deck := DECK.count(BY_CODE[code])):
            raise ValueError(f"{code} is listed {copies} times, and the deck has {in_deck}")
    return codes


class Move(Strict):
    slot: int | None = None
    boost: bool = False
    highlight: int | None = None
    bot: Annotated[str, AfterValidator(_policy_named)] | None = None

    @model_validator(mode="after")
    def _is_of_one_kind(self) -> Self:
        if sum(part is not None for part in (self.slot, self.highlight, self.bot)) > 1:
            raise ValueError("should have only one of slot, highlight and bot")
        if self.boost and self.slot is None:
            raise ValueError("boost needs a slot: the clock never Boosts, and a bot decides itself")
        return self


class CardClashScenario(Scenario):
    mode: Annotated[Mode, Field(strict=False)]
    top: Annotated[list[str], AfterValidator(_check_top)] | None = None
    moves: list[Annotated[list[Move], Field(min_length=SEATS, max_length=SEATS)]]


def run_card_clash(raw: JsonObject) -> JsonObject:
    scenario = parse(CardClashScenario, raw)
    key = scenario.key(SEATS)
    setup = Setup(scenario.mode)
    deal = CARD_CLASH.deal(setup, key) if scenario.top is None else stacked_deal(scenario.top)
    state, refused = _play(CARD_CLASH.begin(setup, deal), scenario.moves, key)
    return {
        "fingerprint": fingerprint(scenario.seed).hex(),
        "clashes": [
            {
                "cards": [play.card.code for play in reveal.plays],
                "boosted": [play.boosted for play in reveal.plays],
                "points": [play.points for play in reveal.plays],
            }
            for reveal in state.reveals
        ],
        "score": list(state.score),
        "result": result_name(CARD_CLASH.result(state)),
        "refused": refused.value if refused else None,
    }


def stacked_deal(top: list[str]) -> Deal:
    """These cards on top, and the rest in their order before the shuffle."""
    cards = [BY_CODE[code] for code in top]
    rest = list(DECK)
    for card in cards:
        rest.remove(card)
    return Deal((*cards, *rest))


def _play(state: State, moves: list[list[Move]], key: bytes) -> tuple[State, Refusal | None]:
    for pair in moves:
        picks = []
        for seat, move in enumerate(pair):
            pick = _pick(state, seat, move, key)
            if isinstance(pick, Refusal):
                return state, pick
            picks.append(pick)
        state = CARD_CLASH.evolve(state, CARD_CLASH.resolve(state, picks, key))
    return state, None


def _pick(state: State, seat: int, move: Move, key: bytes) -> Pick | Refusal:
    if CARD_CLASH.result(state) is not None:
        return Refusal.MATCH_OVER
    if move.bot is not None:
        return CARD_CLASH.bot_move(move.bot, state, state.clash, seat, key)
    if move.slot is not None:
        pick = Pick(move.slot, move.boost)
        return CARD_CLASH.check(state, seat, pick) or pick
    highlight = None if move.highlight is None else Pick(move.highlight)
    if highlight is not None and (refusal := CARD_CLASH.check(state, seat, highlight)):
        return refusal
    return CARD_CLASH.clock_move(state, seat, highlight, key)[0]
