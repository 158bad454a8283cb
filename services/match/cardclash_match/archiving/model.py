"""Which logs may be rewritten, and into what."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from google.protobuf.message import DecodeError

from cardclash_match.logs import segments
from cardclash_match.logs.model import STAND_IN_SEQ, LogRow, intact_events
from cardclash_proto.bus.v1.events_pb2 import MatchEnded

MAX_NAMED = 100


class Progress(NamedTuple):
    """Places in the sealed log of endings. All before each has been dealt with."""

    folded_to: int
    archived_to: int


class Sealed(NamedTuple):
    position: int
    match_id: str
    announcement: bytes


class Log(NamedTuple):
    match_id: str
    head: bytes
    events: Sequence[bytes]


@dataclass
class Report:
    folded: int = 0
    archived: int = 0
    segments: int = 0
    bytes: int = 0
    damaged: int = 0
    damaged_ids: list[str] = field(default_factory=list)

    def note_damage(self, match_id: str) -> None:
        self.damaged += 1
        self.damaged_ids = [*self.damaged_ids, match_id][:MAX_NAMED]


def is_evidence(rows: Sequence[LogRow]) -> bool:
    """Its damage is known, and was answered with a stand-in."""
    return any(row.seq == STAND_IN_SEQ for row in rows)


def checked(sealed: Sealed, rows: Sequence[LogRow]) -> Log | None:
    """None unless the rows are the very log that the match ended with."""
    rows = [row._replace(events=segments.unfold(row.events)) for row in rows]
    try:
        events, head = intact_events(rows), MatchEnded.FromString(sealed.announcement).head
    except (ValueError, DecodeError):
        return None
    return Log(sealed.match_id, head, events) if rows[-1].head == head else None


def folded(log: Log) -> LogRow:
    row = LogRow(log.match_id, 0, log.head, segments.fold(log.events))
    assert intact_events([row._replace(events=segments.unfold(row.events))]) == log.events
    return row
