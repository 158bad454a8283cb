"""What a game gives the SDK."""

from collections.abc import Awaitable, Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from cardclash.errors import RefusedError
from cardclash_engine.game import Refusal
from cardclash_proto.v1.match_pb2 import MatchState, Proof


@dataclass
class TableEvidence:
    """The part of a seat's evidence that is the same in every game."""

    seat: int
    fingerprint: bytes
    entropy: bytes = b""
    dealt: bool = False
    contradictions: set[str] = field(default_factory=set)

    def keep_turns(self, kept: list[Any], told: Iterable[Any], word: str) -> None:
        """Keep each finished turn as it was first told. `word` is the game's for a turn."""
        for turn in told:
            if turn.number == len(kept) + 1:
                kept.append(turn)
            elif kept[turn.number - 1 : turn.number] not in ([], [turn]):
                self.contradictions.add(f"{word} {turn.number} was told in two ways")


class GameSupport(NamedTuple):
    """`Any` is the game's own subclass of TableEvidence."""

    field: str  # this game's member of MatchState.view
    totals: Callable[[MatchState], Sequence[int]]
    keep: Callable[[Any, MatchState], None]
    turns_finished: Callable[[Any], int]
    needs_log: bool
    # What the evidence contradicts, given the match's key, its proof and, if needed, its log.
    problems: Callable[[Any, bytes, Proof, Sequence[bytes]], Iterator[str]]


async def in_time(move: Awaitable[None]) -> bool:
    """Whether a move was acknowledged, and did not find its turn or its match over."""
    try:
        await move
    except RefusedError as error:
        if error.reason in (Refusal.TURN_CLOSED, Refusal.MATCH_OVER):
            return False
        raise
    return True
