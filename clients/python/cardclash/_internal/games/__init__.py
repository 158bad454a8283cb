"""Every game that the SDK plays.

One `Match` and one `Turn` serve all games, so each of them has every game's members.
"""

from dataclasses import dataclass

from cardclash._internal.games import card_clash, clash_cardz
from cardclash.enums import Game
from cardclash_proto.v1.match_pb2 import MatchState

GAMES = {Game.CARD_CLASH: card_clash.SUPPORT, Game.CLASH_CARDZ: clash_cardz.SUPPORT}

_BY_FIELD = {game.field: game for game in GAMES.values()}


class GamesMatch(card_clash.CardClashMatch, clash_cardz.ClashCardzMatch):
    _seen: "Evidence"


class GamesTurn(card_clash.CardClashTurn, clash_cardz.ClashCardzTurn):
    __slots__ = ()
    match: GamesMatch


# The newest game comes first, since that puts its fields last.
@dataclass
class Evidence(clash_cardz.ClashCardzEvidence, card_clash.CardClashEvidence):
    """What one seat was shown and sent, kept as it first came."""

    def add(self, state: MatchState) -> None:
        if field := state.WhichOneof("view"):
            self.dealt = True
            _BY_FIELD[field].keep(self, state)
