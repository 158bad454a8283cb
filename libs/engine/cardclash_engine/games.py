"""Every version of every game that a log may name."""

from cardclash_engine.card_clash import CARD_CLASH
from cardclash_engine.clash_cardz import CLASH_CARDZ
from cardclash_engine.game import AnyGame

# Oldest first. A released version stays for good, since old matches replay under it.
_ALL: tuple[AnyGame, ...] = (CARD_CLASH, CLASH_CARDZ)

GAMES = {(game.name, game.rules_version): game for game in _ALL}
CURRENT = {game.name: game for game in _ALL}
