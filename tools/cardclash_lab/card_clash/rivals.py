"""The strategies that people try first, for the house to be measured against.

In Blind no card is better than another, so they differ there only in when they Boost.
"""

from collections import Counter
from itertools import accumulate, pairwise
from math import fsum
from operator import mul

from cardclash_engine.card_clash import rules
from cardclash_engine.card_clash.cards import DECK, Card, Rank
from cardclash_engine.card_clash.model import Mode, Pick, View
from cardclash_engine.randomness import RandomStream

_RANKS = tuple(Rank)
_COPIES = Counter(card.rank for card in DECK)
# What a card wins, less what it loses, against each unboosted rank.
_MARGINS = {
    (rank, boost): [
        rules.points(rank, boost, other, False) - rules.points(other, False, rank, boost)
        for other in _RANKS
    ]
    for rank in _RANKS
    for boost in (False, rank < Rank.ACE)
}


def random(view: View, stream: RandomStream) -> Pick:
    """Any legal pick, with or without a Boost."""
    picks = rules.legal_picks(view)
    return picks[stream.below(len(picks))]


def strongest(view: View, stream: RandomStream) -> Pick:
    """Its strongest card, boosted whenever it can be."""
    return _pick(view, _slots_by_rank(view)[-1], boost=True)


def weakest(view: View, stream: RandomStream) -> Pick:
    """Its weakest card, boosted whenever it can be."""
    return _pick(view, _slots_by_rank(view)[0], boost=True)


def saver(view: View, stream: RandomStream) -> Pick:
    """Saves its best card and a Boost for the doubled clash."""
    return _save_the_best(view, _slots_by_worth(view))


def twos(view: View, stream: RandomStream) -> Pick:
    """Like saver, but while an Ace is unseen it holds a 2 and plays it in the doubled clash."""
    slots = _slots_by_worth(view)
    if _rank(view, slots[0]) is not Rank.TWO or not _unseen(view)[Rank.ACE]:
        return _save_the_best(view, slots)
    return Pick(slots[0]) if _counts_most(view) else _save_the_best(view, slots[1:])


def counter(view: View, stream: RandomStream) -> Pick:
    """Counts cards, and plays what gains most against the unseen ones over keeping it."""
    unseen = _unseen(view)
    any_card = [unseen[rank] / unseen.total() for rank in _RANKS]
    if view.mode is Mode.BLIND:
        return _pick(view, _slots_by_rank(view)[0], boost=_blind_boost(view, any_card))
    best_card = _best_of_a_hand(any_card)
    ranks = {slot: card.rank for slot, card in enumerate(view.hand) if isinstance(card, Card)}

    def worth_when_doubled(rank: Rank) -> float:
        return _margin(rank, view.boosts[view.seat] > 0 and rank < Rank.ACE, best_card)

    doubled = {slot: worth_when_doubled(rank) for slot, rank in ranks.items()}
    if _counts_most(view):
        return _pick(view, max(doubled, key=doubled.__getitem__), boost=True)

    def worth(pick: Pick) -> float:
        kept = max(value for slot, value in doubled.items() if slot != pick.slot)
        return _margin(ranks[pick.slot], pick.boost, any_card) + 2 * kept

    spare = view.boosts[view.seat] > 1
    return max((pick for pick in rules.legal_picks(view) if spare or not pick.boost), key=worth)


def _blind_boost(view: View, any_card: list[float]) -> bool:
    """The spare Boost goes when the unseen cards make it worth more than in a full deck."""
    if _counts_most(view):
        return True
    if view.boosts[view.seat] < rules.BOOSTS_PER_ROUND:
        return False
    full_deck = [_COPIES[rank] / len(DECK) for rank in _RANKS]
    return rules.is_doubled(view.clash + 2) or _boost_gain(any_card) >= _boost_gain(full_deck)


def _boost_gain(chances: list[float]) -> float:
    return sum(
        chance * (_margin(rank, True, chances) - _margin(rank, False, chances))
        for rank, chance in zip(_RANKS, chances, strict=True)
        if rank < Rank.ACE
    )


def _margin(rank: Rank, boost: bool, chances: list[float]) -> float:
    return fsum(map(mul, _MARGINS[rank, boost], chances))


def _best_of_a_hand(any_card: list[float]) -> list[float]:
    at_most = [share**rules.SLOTS for share in accumulate(any_card, initial=0.0)]
    return [upper - lower for lower, upper in pairwise(at_most)]


def _save_the_best(view: View, slots: list[int]) -> Pick:
    if _counts_most(view) or len(slots) == 1:
        return _pick(view, slots[-1], boost=True)
    return _pick(view, slots[-2], boost=view.boosts[view.seat] > 1)


def _counts_most(view: View) -> bool:
    return rules.is_doubled(view.clash) or rules.is_sudden_death(view.clash)


def _pick(view: View, slot: int, *, boost: bool) -> Pick:
    return Pick(slot, boost and Pick(slot, True) in rules.legal_picks(view))


def _rank(view: View, slot: int) -> Rank | None:
    card = view.hand[slot]
    return card.rank if isinstance(card, Card) else None


def _slots_by_rank(view: View) -> list[int]:
    filled = (slot for slot, card in enumerate(view.hand) if card)
    return sorted(filled, key=lambda slot: _rank(view, slot) or 0)


def _slots_by_worth(view: View) -> list[int]:
    """As by rank, except that a Joker, which wins only 5, comes just above a 10."""
    ranks = {slot: _rank(view, slot) or 0 for slot in _slots_by_rank(view)}
    return sorted(ranks, key=lambda slot: 10.5 if ranks[slot] is Rank.JOKER else ranks[slot])


def _unseen(view: View) -> Counter[Rank]:
    seen = [play.card.rank for reveal in view.reveals for play in reveal.plays]
    return _COPIES - Counter(seen + [card.rank for card in view.hand if isinstance(card, Card)])
