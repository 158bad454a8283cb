"""Every game on offer, and how a match of it is set up."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from cardclash_cards.card_set import CardSet, Counts, build_setup
from cardclash_engine.card_clash import model as card_clash
from cardclash_log.games.card_clash import MODES
from cardclash_proto.v1.common_pb2 import GAME_CARD_CLASH, GAME_CLASH_CARDZ


class Offer(NamedTuple):
    has_decks: bool
    # The engine's setup, from the mode, the card set and each seat's deck (None for a bot).
    setup: Callable[[int, CardSet, Sequence[Counts | None]], Any]


GAMES = {
    GAME_CARD_CLASH: Offer(False, lambda mode, _, __: card_clash.Setup(MODES.member[mode])),
    GAME_CLASH_CARDZ: Offer(True, lambda _, cards, decks: build_setup(cards, decks)),
}
