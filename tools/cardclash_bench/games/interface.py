"""What a game gives the simulated players."""

from collections.abc import Awaitable, Callable, Sequence
from typing import Any, NamedTuple

from cardclash import Client, Match, Turn
from cardclash_proto.v1.match_pb2 import MatchState
from cardclash_proto.v1.play_pb2 import AttachRequest


class BenchGame(NamedTuple):
    # Those to choose from when queueing.
    deck_ids: Callable[[Client], Awaitable[list[str]]]
    # Makes a move. Returns it as the engine has it, and whether it was acknowledged.
    move: Callable[[Turn], Awaitable[tuple[Any, bool]]]
    # How many of a finished match's moves the clock made, given how many the seat knows it made.
    lost_to_clock: Callable[[Match, int], int]
    # Each side's score, or whatever stands for it.
    totals: Callable[[MatchState], list[int]]

    # The same for a page. It is given a function that makes a call by its name.
    page_deck_id: Callable[[Callable[..., Awaitable[Any]]], Awaitable[str]]
    # A move for the seat as the engine has it, and the commands of the taps that make it.
    page_move: Callable[[MatchState, int], tuple[Any, list[AttachRequest]]]
    # From every state that the seat was sent, the seat, and how many moves it knows it made.
    page_lost_to_clock: Callable[[Sequence[MatchState], int, int], int]
