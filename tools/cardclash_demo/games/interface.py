"""What a game gives the demo."""

from collections.abc import Awaitable, Callable, Iterator, Sequence
from typing import NamedTuple

from cardclash import Client, Match, Turn


class DemoGame(NamedTuple):
    # One for each player. It says what they chose.
    deck_ids: Callable[[Sequence[Client], Callable[[str], None]], Awaitable[list[str]]]
    move: Callable[[Turn], Awaitable[bool]]
    # A finished turn in words, given its index and the players' names.
    tell: Callable[[Match, int, Sequence[str]], Iterator[str]]
