"""Each game's messages."""

from cardclash_log.games.card_clash import CARD_CLASH_MESSAGES
from cardclash_log.games.clash_cardz import CLASH_CARDZ_MESSAGES
from cardclash_log.games.messages import GameMessages

_ALL: tuple[GameMessages, ...] = (CARD_CLASH_MESSAGES, CLASH_CARDZ_MESSAGES)

BY_NAME = {game.name: game for game in _ALL}
BY_FIELD = {game.field: game for game in _ALL}
BY_API_GAME = {game.api_game: game for game in _ALL}
BY_MODE: dict[int, GameMessages] = {mode: game for game in _ALL for mode in game.seats}
RATED_MODES = tuple(mode for game in _ALL for mode in game.rated_modes)
