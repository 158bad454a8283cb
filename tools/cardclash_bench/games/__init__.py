"""Every game that the simulated players play."""

from cardclash import Game, Mode
from cardclash_bench.games import card_clash, clash_cardz
from cardclash_engine.card_clash.rules import REGULAR_CLASHES

GAMES = {Game.CARD_CLASH: card_clash.BENCH, Game.CLASH_CARDZ: clash_cardz.BENCH}

USUAL_MODE = Mode.REVEALED
USUAL_TURNS = REGULAR_CLASHES
