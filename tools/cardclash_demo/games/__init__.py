"""Every game that the demo plays."""

from cardclash import Game
from cardclash_demo.games import card_clash, clash_cardz

GAMES = {Game.CARD_CLASH: card_clash.DEMO, Game.CLASH_CARDZ: clash_cardz.DEMO}
