"""Clash Cardz's piles, flips and effects in words."""

from cardclash_engine.clash_cardz import model, rules
from cardclash_engine.clash_cardz.text import effect_title
from cardclash_log.review.games.interface import AuditedGame, Narrator


def _names(state: model.State, ids: tuple[str, ...]) -> str:
    return ", ".join(state.cards[card].name for card in ids)


def _decks(state: model.State, viewer: int | None) -> list[str]:
    if viewer is not None:
        own = rules.view(state, viewer).deck
        return [f"seat {viewer}'s deck, unshuffled: {_names(state, own)}"]
    piles = enumerate(state.draw_piles)
    return [f"seat {seat}'s pile, top first: {_names(state, pile)}" for seat, pile in piles]


def _table(state: model.State, viewer: int | None) -> list[str]:
    active = [f"{state.cards[a.copy.card].name} (seat {a.copy.seat})" for a in state.table]
    return [f"on the table: {', '.join(active)}"] if active else []


_STEPS = {
    model.What.HEADS: "flips heads for {cause}",
    model.What.TAILS: "flips tails for {cause}",
    model.What.MILLED: "loses {other} from its pile to {cause}",
    model.What.REVIVED: "gets {other} back by {cause}",
    model.What.PRIORITY_WON: "wins the flip by {cause}",
    model.What.PRIORITY_LOST: "gets nothing from {cause}",
    model.What.ACTIVATED: "activates {cause}",
    model.What.CONDITION_UNMET: "does not meet the condition of {cause}",
    model.What.EFFECT_STOPPED: "has the effect of {other} stopped by {cause}",
    model.What.ATTACK_BLOCKED: "has the attack of {other} blocked by {cause}",
    model.What.HEAL_BLOCKED: "has the healing of {other} blocked by {cause}",
    model.What.HIT: "takes {amount} from {cause}",
    model.What.BOOSTED: "takes {amount} more through {cause}",
    model.What.REDUCED: "takes {amount} less through {cause}",
    model.What.HEALED: "heals {amount} by {cause}",
}


def _turn(state: model.State, reveal: model.Reveal) -> list[str]:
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


AUDITED = AuditedGame(
    narrator=Narrator(
        turn="turn",
        totals="hp",
        moves="flips",
        moved="flipped",
        clock_rules={},
        dealt=_decks,
        position=_table,
        move=lambda state, seat, move, viewer: "its top card",
        reveal=_turn,
    ),
    shuffles=lambda deal: [seat.order for seat in deal.seats],
)
