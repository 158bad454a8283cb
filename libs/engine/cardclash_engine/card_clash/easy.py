"""Blib Bot's easy level."""

from cardclash_engine.card_clash.model import Pick, View
from cardclash_engine.randomness import RandomStream


def easy_v1(view: View, stream: RandomStream) -> Pick:
    """Any card, never with a Boost."""
    filled = [slot for slot, card in enumerate(view.hand) if card]
    return Pick(filled[stream.below(len(filled))])
