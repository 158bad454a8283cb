"""What a game gives the simulated players."""

from collections.abc import Awaitable, Callable
from typing import Any, NamedTuple

from cardclash import Client, Match, Turn


class BenchGame(NamedTuple):
    # Those to choose from when queueing.
    deck_ids: Callable[[Client], Awaitable[list[str]]]
    # Makes a move. Returns it as the engine has it, and whether it was acknowledged.
    move: Callable[[Turn], Awaitable[tuple[Any, bool]]]
    # How many of a finished match's moves the clock made, given how many the seat knows it made.
    lost_to_clock: Callable[[Match, int], int]
