"""What the simulated players saw."""

from array import array
from collections import Counter
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from cardclash import CardClashError, EndReason
from cardclash_proto.v1.match_pb2 import Ending
from cardclash_proto.v1.wallet_pb2 import Settlement

_PLAYED_OUT = (EndReason.WON, EndReason.DRAWN)
_FORFEITED = (EndReason.LEFT, EndReason.DISCONNECTED, EndReason.LEFT_EARLY)


@dataclass
class Tally:
    """Each match counts once, when all of its players have seen the ending and the settlement."""

    endings: Counter[EndReason] = field(default_factory=Counter)
    error_reasons: Counter[str] = field(default_factory=Counter)
    # The first message of each reason.
    error_messages: dict[str, str] = field(default_factory=dict)
    picks_lost_to_clock: int = 0
    overload_refusals: int = 0
    # The Unix time of the latest Join, on the SDK, that has led to a match.
    newest_join_at: float = 0
    # What the pages sent, by method. A command on the socket is like "Attach Ready".
    page_calls: Counter[str] = field(default_factory=Counter)
    # From the last move of a turn being sent, to each seat receiving the reveal.
    latencies_s: "array[float]" = field(default_factory=lambda: array("d"))

    @property
    def ended(self) -> int:
        return self.endings.total()

    @property
    def completed(self) -> int:
        return sum(self.endings[reason] for reason in _PLAYED_OUT)

    @property
    def forfeits(self) -> int:
        return sum(self.endings[reason] for reason in _FORFEITED)

    @property
    def voided(self) -> int:
        return self.ended - self.completed - self.forfeits

    @property
    def errors(self) -> int:
        return self.error_reasons.total()

    def add_error(self, error: CardClashError) -> None:
        self.error_reasons[error.reason] += 1
        self.error_messages.setdefault(error.reason, error.message)

    def add_retry(self, error: CardClashError) -> None:
        self.overload_refusals += error.reason == "OVERLOADED"


class AcknowledgedMove(NamedTuple):
    match_id: str
    seat: int
    turn: int
    move: Any  # equal to the move of the log's Moved event


class SeenEnding(NamedTuple):
    match_id: str
    seat: int
    player_id: str
    ending: Ending
    log_head: bytes


@dataclass
class Record:
    """All that the server promised the players, to compare with its logs. It only grows."""

    moves: list[AcknowledgedMove] = field(default_factory=list)
    endings: list[SeenEnding] = field(default_factory=list)
    # By match and player.
    settlements: dict[tuple[str, str], Settlement] = field(default_factory=dict)
    # Every account that the crowd has made.
    player_ids: list[str] = field(default_factory=list)
