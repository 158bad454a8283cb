"""Card Clash's hands, picks and clashes, in words and in figures."""

from math import sqrt
from statistics import fmean, pvariance

from cardclash_engine.card_clash import model, rules
from cardclash_engine.card_clash.cards import DECK, Card
from cardclash_engine.card_clash.rules import SLOTS
from cardclash_engine.game import MadeBy
from cardclash_log.review.games.interface import AuditedGame, Hands, Narrator

_RANKS = [int(card.rank) for card in DECK]
FAIR_HAND = fmean(_RANKS)
# Of the mean of four cards, drawn without putting them back.
HAND_DEVIATION = sqrt(pvariance(_RANKS) / SLOTS * (len(DECK) - SLOTS) / (len(DECK) - 1))

_CLOCK_RULES = {
    MadeBy.CLOCK_HIGHLIGHT: "the highlighted card",
    MadeBy.CLOCK_WEAKEST: "the weakest card, since none was highlighted",
    MadeBy.CLOCK_RANDOM: "a random card, since none was highlighted",
}


def _hand(state: model.State, seat: int, viewer: int | None) -> list[str]:
    hand = state.hands[seat] if viewer is None else rules.view(state, viewer).hand
    return [card.code if isinstance(card, Card) else "?" if card else "-" for card in hand]


def _hands(state: model.State, viewer: int | None) -> list[str]:
    return [
        f"seat {seat} holds {' '.join(_hand(state, seat, viewer))} (Boosts: {state.boosts[seat]})"
        for seat in ((0, 1) if viewer is None else (viewer,))
    ]


def _pick(state: model.State, seat: int, pick: model.Pick, viewer: int | None) -> str:
    card = dict(enumerate(_hand(state, seat, viewer))).get(pick.slot, "-")
    named = {"?": "the face-down card", "-": "nothing"}.get(card, card)
    return f"{named} in slot {pick.slot}{' with a Boost' if pick.boost else ''}"


def _clash(state: model.State, reveal: model.Reveal) -> list[str]:
    cards = " against ".join(f"{p.card}{' boosted' if p.boosted else ''}" for p in reveal.plays)
    won = [f"seat {seat} scores {p.points}" for seat, p in enumerate(reveal.plays) if p.points]
    notes = ["an upset"] * reveal.upset + ["doubled"] * rules.is_doubled(state.clash)
    notes += ["sudden death"] * rules.is_sudden_death(state.clash)
    return [f"{cards}: {', '.join([*(won or ['nobody scores']), *notes])}"]


def _mean_card(state: model.State, seat: int) -> float | None:
    if state.mode is not model.Mode.REVEALED:
        return None
    return fmean(card.rank for card in state.hands[seat] if card)


AUDITED = AuditedGame(
    narrator=Narrator(
        turn="clash",
        totals="points",
        moves="locks in",
        moved="locked in",
        clock_rules=_CLOCK_RULES,
        dealt=_hands,
        position=_hands,
        move=_pick,
        reveal=_clash,
    ),
    shuffles=lambda deal: [deal.deck],
    hands=Hands(_mean_card, FAIR_HAND, HAND_DEVIATION),
)
