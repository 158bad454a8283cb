"""Which refusals and closed streams are worth a note."""

from typing import NamedTuple

from cardclash_engine.game import Refusal
from cardclash_engine.games import CURRENT
from cardclash_log.games import BY_NAME
from cardclash_proto.v1.play_pb2 import AttachRequest

# The log has the rest: a fault of ours as a cut-off, and a client that went as a disconnect.
CLOSINGS = ("SUSPENDED", "TOKEN_INVALID", "SLOW_READER")
# More than any game has.
_MAX_TURN = 60
_BY_THE_RULES = frozenset(refusal.value for refusal in Refusal)


class Key(NamedTuple):
    """Only the first note with a key is kept, so that no client can grow the table."""

    match_id: str
    player_id: str
    reason: str
    occasion: int  # a pick's turn, or the second in which a stream was closed


class Detail(NamedTuple):
    at_ms: int
    command: bytes = b""


def turn_of_pick(request: AttachRequest) -> int:
    """0 if the command is no final move in a game that has choices."""
    for name, messages in BY_NAME.items():
        if CURRENT[name].has_choices and (move := messages.read_command(request)):
            return 0 if request.HasField("highlight") else move[0]
    return 0


def is_worth_a_note(turn: int, reason: str, follows_match: bool) -> bool:
    """Only a player of the match gets as far as its rules."""
    return 1 <= turn <= _MAX_TURN and (follows_match or reason in _BY_THE_RULES)
