"""Each game's hands, moves and reveals in words.

A `viewer` is the seat through whose eyes the match is told, or None for an auditor's. What a seat
is told of the cards comes from the game's own view, so it cannot say more than the server did.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from cardclash_engine.card_clash import CARD_CLASH
from cardclash_engine.card_clash import model as clash
from cardclash_engine.card_clash import rules as clash_rules
from cardclash_engine.card_clash.cards import Card
from cardclash_engine.clash_cardz import CLASH_CARDZ
from cardclash_engine.clash_cardz import model as cardz
from cardclash_engine.clash_cardz import rules as cardz_rules
from cardclash_engine.clash_cardz.text import effect_title


class Narrator(NamedTuple):
    title: str
    turn: str  # the game's word for one
    totals: str  # and for what decides it
    mode: Callable[[Any], str]  # given the setup
    dealt: Callable[[Any, int | None], list[str]]  # given the state and the viewer
    position: Callable[[Any, int | None], list[str]]
    move: Callable[[Any, int, Any, int | None], str]  # state, seat, move, viewer
    reveal: Callable[[Any, Any], list[str]]  # the state before it, and the reveal


def _hand(state: clash.State, seat: int, viewer: int | None) -> list[str]:
    hand = state.hands[seat] if viewer is None else clash_rules.view(state, viewer).hand
    return [card.code if isinstance(card, Card) else "?" if card else "-" for card in hand]


def _hands(state: clash.State, viewer: int | None) -> list[str]:
    return [
        f"seat {seat} holds {' '.join(_hand(state, seat, viewer))} (Boosts: {state.boosts[seat]})"
        for seat in ((0, 1) if viewer is None else (viewer,))
    ]


def _pick(state: clash.State, seat: int, pick: clash.Pick, viewer: int | None) -> str:
    card = dict(enumerate(_hand(state, seat, viewer))).get(pick.slot, "-")
    named = {"?": "the face-down card", "-": "nothing"}.get(card, card)
    return f"{named} in slot {pick.slot}{' with a Boost' if pick.boost else ''}"


def _clash(state: clash.State, reveal: clash.Reveal) -> list[str]:
    cards = " against ".join(f"{p.card}{' boosted' if p.boosted else ''}" for p in reveal.plays)
    won = [f"seat {seat} scores {p.points}" for seat, p in enumerate(reveal.plays) if p.points]
    notes = ["an upset"] * reveal.upset + ["doubled"] * clash_rules.is_doubled(state.clash)
    notes += ["sudden death"] * clash_rules.is_sudden_death(state.clash)
    return [f"{cards}: {', '.join([*(won or ['nobody scores']), *notes])}"]


def _names(state: cardz.State, ids: tuple[str, ...]) -> str:
    return ", ".join(state.cards[card].name for card in ids)


def _decks(state: cardz.State, viewer: int | None) -> list[str]:
    if viewer is not None:
        own = cardz_rules.view(state, viewer).deck
        return [f"seat {viewer}'s deck, unshuffled: {_names(state, own)}"]
    piles = enumerate(state.draw_piles)
    return [f"seat {seat}'s pile, top first: {_names(state, pile)}" for seat, pile in piles]


def _table(state: cardz.State, viewer: int | None) -> list[str]:
    active = [f"{state.cards[a.copy.card].name} (seat {a.copy.seat})" for a in state.table]
    return [f"on the table: {', '.join(active)}"] if active else []


_STEPS = {
    cardz.What.HEADS: "flips heads for {cause}",
    cardz.What.TAILS: "flips tails for {cause}",
    cardz.What.MILLED: "loses {other} from its pile to {cause}",
    cardz.What.REVIVED: "gets {other} back by {cause}",
    cardz.What.PRIORITY_WON: "wins the flip by {cause}",
    cardz.What.PRIORITY_LOST: "gets nothing from {cause}",
    cardz.What.ACTIVATED: "activates {cause}",
    cardz.What.CONDITION_UNMET: "does not meet the condition of {cause}",
    cardz.What.EFFECT_STOPPED: "has the effect of {other} stopped by {cause}",
    cardz.What.ATTACK_BLOCKED: "has the attack of {other} blocked by {cause}",
    cardz.What.HEAL_BLOCKED: "has the healing of {other} blocked by {cause}",
    cardz.What.HIT: "takes {amount} from {cause}",
    cardz.What.BOOSTED: "takes {amount} more through {cause}",
    cardz.What.REDUCED: "takes {amount} less through {cause}",
    cardz.What.HEALED: "heals {amount} by {cause}",
}


def _turn(state: cardz.State, reveal: cardz.Reveal) -> list[str]:
    lanes = [
        " against ".join(state.cards[card].name for card in reveal.flipped[2 * lane : 2 * lane + 2])
        + (": a tie" if winner is None else f": seat {winner} wins the flip")
        for lane, winner in enumerate(reveal.winners)
    ]
    lines = ["; ".join(lanes) if reveal.flipped else "a seat has no card to draw"]
    for what, seat, cause, effect, amount, other in reveal.steps:
        named = state.cards[cause.card].name + (f"'s {effect_title(effect)}" if effect else "")
        second = state.cards[other.card].name if other else "a card"
        lines.append(
            f"seat {seat} " + _STEPS[what].format(cause=named, other=second, amount=amount)
        )
    return lines


NARRATORS = {
    CARD_CLASH.name: Narrator(
        title="Card Clash",
        turn="clash",
        totals="points",
        mode=lambda setup: setup.mode.value.title(),
        dealt=_hands,
        position=_hands,
        move=_pick,
        reveal=_clash,
    ),
    CLASH_CARDZ.name: Narrator(
        title="Clash Cardz",
        turn="turn",
        totals="hp",
        mode=lambda setup: "1v1" if len(setup.decks) == 2 else "2v2",
        dealt=_decks,
        position=_table,
        move=lambda state, seat, move, viewer: "its top card",
        reveal=_turn,
    ),
}
