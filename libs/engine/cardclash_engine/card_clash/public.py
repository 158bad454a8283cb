"""What both sides have seen of Card Clash."""

from cardclash_engine.card_clash.cards import DECK
from cardclash_engine.card_clash.model import Hidden, State, View
from cardclash_engine.card_clash.rules import SLOTS

_REFILLED_CLASHES = len(DECK) // 2 - SLOTS


def public_view(state: State) -> View:
    """It never looks at a hand: a slot is empty if it was played once the deck had run out."""
    emptied = {reveal.plays[0].slot for reveal in state.reveals[_REFILLED_CLASHES:]}
    hand = tuple(None if slot in emptied else Hidden.FACE_DOWN for slot in range(SLOTS))
    return View(state.mode, 0, hand, state.boosts, state.score, len(state.deck), state.reveals)
