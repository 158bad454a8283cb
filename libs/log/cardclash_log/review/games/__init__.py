"""Every game that the audit knows, by the engine's name."""

from cardclash_engine.card_clash import CARD_CLASH
from cardclash_engine.clash_cardz import CLASH_CARDZ
from cardclash_log.review.games import card_clash, clash_cardz

GAMES = {CARD_CLASH.name: card_clash.AUDITED, CLASH_CARDZ.name: clash_cardz.AUDITED}
