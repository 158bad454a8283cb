"""Which refusals and closed streams are worth a note."""

from typing import NamedTuple

from cardclash_engine.card_clash.rules import LAST_CLASH
from cardclash_engine.game import Refusal

# The log has the rest: a fault of ours as a cut-off, and a client that went as a disconnect.
CLOSINGS = ("SUSPENDED", "TOKEN_INVALID", "SLOW_READER")
_BY_THE_RULES = frozenset(refusal.value for refusal in Refusal)


class Key(NamedTuple):
    """Only the first note with a key is kept, so that no client can grow the table."""

    match_id: str
    player_id: str
    reason: str
    occasion: int  # a pick's clash, or the second in which a stream was closed


class Detail(NamedTuple):
    at_ms: int
    clash: int = 0
    slot: int = 0
    boost: bool = False


def is_worth_a_note(clash: int, reason: str, follows_match: bool) -> bool:
    """Only a player of the match gets as far as its rules."""
    return 1 <= clash <= LAST_CLASH and (follows_match or reason in _BY_THE_RULES)
