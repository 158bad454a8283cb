"""What a match is played as: a game, a mode and a fee."""

from dataclasses import dataclass
from typing import Self

from cardclash_engine.game import AnyGame
from cardclash_engine.games import CURRENT
from cardclash_log.games import BY_API_GAME
from cardclash_proto.v1 import common_pb2 as api


@dataclass(frozen=True)
class Format:
    game: api.Game.ValueType
    mode: api.Mode.ValueType
    fee: int

    @classmethod
    def of(cls, message: api.Format) -> Self:
        return cls(message.game, message.mode, message.fee)

    def as_message(self) -> api.Format:
        return api.Format(game=self.game, mode=self.mode, fee=self.fee)

    @property
    def seats(self) -> int:
        return BY_API_GAME[self.game].seats[self.mode]

    @property
    def rules(self) -> AnyGame:
        return CURRENT[BY_API_GAME[self.game].name]
