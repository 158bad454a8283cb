"""What a game gives the table that hosts it.

A game is a series of turns. In each, every seat makes one move in secret, and the moves are then
revealed together. The table (`table/`) keeps the moves until the reveal, so a game's state never
holds a secret pick, and neither a view nor a bot can depend on one.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, Generic, TypeAlias, TypeVar

from cardclash_engine.randomness import RandomStream
from cardclash_engine.refusals import Refusal as Refusal

SetupT = TypeVar("SetupT")
DealT = TypeVar("DealT")
StateT = TypeVar("StateT")
MoveT = TypeVar("MoveT")
RevealT = TypeVar("RevealT")
ViewT = TypeVar("ViewT")


class Result(StrEnum):
    SIDE0 = "side0"
    SIDE1 = "side1"
    DRAW = "draw"

    @staticmethod
    def of_totals(side0: int, side1: int) -> "Result":
        if side0 == side1:
            return Result.DRAW
        return Result.SIDE0 if side0 > side1 else Result.SIDE1


class MadeBy(StrEnum):
    """Who made a move, and for the clock by which rule."""

    PLAYER = "player"
    BOT = "bot"
    CLOCK = "clock"
    CLOCK_HIGHLIGHT = "clock_highlight"
    CLOCK_WEAKEST = "clock_weakest"
    CLOCK_RANDOM = "clock_random"


def side_of(seat: int) -> int:
    return seat % 2


@dataclass(frozen=True)
class Game(Generic[SetupT, DealT, StateT, MoveT, RevealT, ViewT]):
    """One version of one game's rules. `bytes` is the match's key and `int` is a seat.

    `deal` and `resolve` judge, and their events carry the outcome. `begin` and `evolve` only
    record those events, so rebuilding a match runs no rule.
    """

    name: str
    rules_version: int
    # Without choices an absent seat loses nothing, so it never forfeits and bots never pause.
    has_choices: bool
    deal: Callable[[SetupT, bytes], DealT]
    begin: Callable[[SetupT, DealT], StateT]
    check: Callable[[StateT, int, MoveT], Refusal | None]
    # The move played for a seat whose time ran out, given the move that it had highlighted.
    clock_move: Callable[[StateT, int, MoveT | None, bytes], tuple[MoveT, MadeBy]]
    resolve: Callable[[StateT, Sequence[MoveT], bytes], RevealT]
    evolve: Callable[[StateT, RevealT], StateT]
    result: Callable[[StateT], Result | None]
    # How each side stands, which is public.
    totals: Callable[[StateT], tuple[int, int]]
    view: Callable[[StateT, int], ViewT]
    # By "name/version". A released version never changes, since replays recompute its moves.
    bots: Mapping[str, Callable[[ViewT, RandomStream], MoveT]]
    # The policies that new matches use.
    strong_bot: str
    easy_bot: str
    # What both sides have seen, in the shape of seat 0's view. Without it, spectators get no view.
    public_view: Callable[[StateT], ViewT] | None = None

    def bot_move(self, policy: str, state: StateT, turn: int, seat: int, key: bytes) -> MoveT:
        return self.bots[policy](self.view(state, seat), RandomStream(key, f"bot/{turn}/{seat}"))


AnyGame: TypeAlias = Game[Any, Any, Any, Any, Any, Any]
