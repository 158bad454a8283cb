"""What house/1 reads from its seat's view, as the fixed-point inputs of its network.

The weights were trained on exactly these numbers, so they are as frozen as the weights are.
"""

from collections.abc import Sequence
from functools import cache
from math import isqrt

from cardclash_engine.card_clash.cards import DECK, Card, Rank
from cardclash_engine.card_clash.house.network import ONE
from cardclash_engine.card_clash.model import Hidden, View
from cardclash_engine.card_clash.rules import (
    CLASHES_PER_ROUND,
    REGULAR_CLASHES,
    SLOTS,
    WIN_POINTS,
    is_doubled,
)

# A card's kind is its rank counted from 0, or FACE_DOWN.
RANKS = len(Rank)
FACE_DOWN = RANKS
COPIES = tuple(sum(card.rank is rank for card in DECK) for rank in Rank)

# Each kind's strength, from about -2 to 2.
HEIGHT = (*((rank - Rank.EIGHT) * ONE // 4 for rank in Rank), 0)

SUDDEN_DEATH = REGULAR_CLASHES + 1
LEAD_STEP = 5
MAX_LEAD = 150
MAX_AGE = 8


def kind_of(card: Card | Hidden) -> int:
    return FACE_DOWN if isinstance(card, Hidden) else card.rank - Rank.TWO


def read_view(view: View) -> list[int]:
    mine, theirs = view.seat, 1 - view.seat
    hand = sorted(kind_of(card) for card in view.hand if card)
    lead = max(-MAX_LEAD, min(MAX_LEAD, view.score[mine] - view.score[theirs]))
    return [
        *standing(min(view.clash, SUDDEN_DEATH), lead),
        *(ONE * (view.boosts[seat] > n) for seat in (mine, theirs) for n in (0, 1)),
        *(ONE * hand.count(kind) for kind in range(RANKS)),
        *(0 for _ in range(SLOTS - len(hand))),
        *(HEIGHT[kind] for kind in hand),
        *_card_count(view, hand),
        *_tells(view),
    ]


@cache
def standing(clash: int, lead: int) -> tuple[int, ...]:
    """Where the match stands: the clash, its place in the round, and the lead."""
    to_come = range(clash, max(clash, REGULAR_CLASHES) + 1)
    swing = isqrt(sum((WIN_POINTS * (2 if is_doubled(n) else 1)) ** 2 for n in to_come))
    safety = max(-3 * ONE, min(3 * ONE, lead * ONE // swing))
    place = min(clash, REGULAR_CLASHES) % CLASHES_PER_ROUND
    return (
        *(ONE * (clash == n) for n in range(1, SUDDEN_DEATH + 1)),
        *(ONE * (place == n) for n in range(CLASHES_PER_ROUND)),
        safety,
        abs(safety),
        # The exact lead matters only when few clashes are left to overturn it.
        *(ONE * (clash > REGULAR_CLASHES - 3 and lead == n) for n in range(-40, 40 + 1, LEAD_STEP)),
    )


def _card_count(view: View, hand: Sequence[int]) -> list[int]:
    """How much richer or poorer than a full deck the unseen cards are, rank by rank."""
    unseen = [copies - hand.count(kind) for kind, copies in enumerate(COPIES)]
    for reveal in view.reveals:
        for play in reveal.plays:
            unseen[play.card.rank - 2] -= 1
    total = sum(unseen)
    return [
        (left * len(DECK) * ONE // total - copies * ONE) // 2
        for left, copies in zip(unseen, COPIES, strict=True)
    ]


def _tells(view: View) -> list[int]:
    """For each card that the opponent has kept, oldest first: what it played instead."""
    plays = [reveal.plays[1 - view.seat] for reveal in view.reveals]
    heights = [HEIGHT[play.card.rank - 2] for play in plays]
    drawn_after = [0] * SLOTS
    for clash, play in enumerate(plays, 1):
        drawn_after[play.slot] = clash
    last_doubled = min(len(plays), REGULAR_CLASHES) // CLASHES_PER_ROUND * CLASHES_PER_ROUND
    tells = heights[-1:] or [0]
    for drawn in sorted(drawn_after)[:-1]:
        instead = heights[drawn:]
        passed_over = drawn < last_doubled
        tells += (
            min(len(instead), MAX_AGE) * ONE // 4,
            max(instead, default=0),
            min(instead, default=0),
            ONE * passed_over,
            heights[last_doubled - 1] if passed_over else 0,
        )
    return tells
