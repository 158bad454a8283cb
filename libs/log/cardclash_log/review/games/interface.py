"""What a game gives the audit: its words, and what to test over many matches.

A `viewer` is the seat through whose eyes the match is told, or None for an auditor's. What a seat
is told of the cards comes from the game's own view, so it cannot say more than the server did.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from cardclash_engine.game import MadeBy


class Narrator(NamedTuple):
    turn: str  # the game's word for one
    totals: str  # and for what decides it
    moves: str  # what a seat does in a turn
    moved: str  # and the same in the past tense
    clock_rules: Mapping[MadeBy, str]  # how the clock chose, where it has a choice
    dealt: Callable[[Any, int | None], list[str]]  # given the state and the viewer
    position: Callable[[Any, int | None], list[str]]
    move: Callable[[Any, int, Any, int | None], str]  # state, seat, move, viewer
    reveal: Callable[[Any, Any], list[str]]  # the state before it, and the reveal


class Hands(NamedTuple):
    """How good a first hand is, where a player could leave early to be dealt a better one."""

    strength: Callable[[Any, int], float | None]  # given the state and a seat; None if unseen
    fair_strength: float
    deviation: float


class AuditedGame(NamedTuple):
    narrator: Narrator
    shuffles: Callable[[Any], Sequence[Sequence[Any]]]  # the orders in a deal
    hands: Hands | None = None
