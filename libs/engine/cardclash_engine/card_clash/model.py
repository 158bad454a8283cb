"""Card Clash's moves, events, state and views."""

from enum import Enum, StrEnum
from typing import NamedTuple

from cardclash_engine.card_clash.cards import Card
from cardclash_engine.game import Result


class Mode(StrEnum):
    REVEALED = "revealed"
    BLIND = "blind"


class Setup(NamedTuple):
    mode: Mode


class Deal(NamedTuple):
    deck: tuple[Card, ...]  # all 54, top first


class Pick(NamedTuple):
    slot: int
    boost: bool = False


class Play(NamedTuple):
    """One seat's part in a finished clash. Both seats may see all of it."""

    slot: int
    card: Card
    boosted: bool  # false when the Boost was handed back
    points: int
    boosts_left: int  # for the next clash


class Reveal(NamedTuple):
    plays: tuple[Play, Play]
    upset: bool
    result: Result | None


class State(NamedTuple):
    mode: Mode
    hands: tuple[tuple[Card | None, ...], ...]  # None is an empty slot
    deck: tuple[Card, ...]
    boosts: tuple[int, int]
    score: tuple[int, int]
    reveals: tuple[Reveal, ...]

    @property
    def clash(self) -> int:
        """The number of the clash to be played next."""
        return len(self.reveals) + 1


class Hidden(Enum):
    FACE_DOWN = "?"


class View(NamedTuple):
    """All that one seat may see."""

    mode: Mode
    seat: int
    hand: tuple[Card | Hidden | None, ...]
    boosts: tuple[int, int]
    score: tuple[int, int]
    cards_in_deck: int
    reveals: tuple[Reveal, ...]

    @property
    def clash(self) -> int:
        return len(self.reveals) + 1
