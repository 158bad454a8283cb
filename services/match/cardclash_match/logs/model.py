"""Who sat where, and a log's rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from google.protobuf.message import DecodeError

from cardclash_log import chain
from cardclash_proto.log.v1.log_pb2 import Append
from cardclash_proto.v1.history_pb2 import MatchSummary

# Such a row is its match's whole log. The others are damaged, and are kept as evidence.
STAND_IN_SEQ = -1


class LogRow(NamedTuple):
    match_id: str
    seq: int
    head: bytes
    events: bytes


@dataclass(frozen=True)
class Hosted:
    """A live match, and the worker that has it."""

    match_id: str
    worker_id: str


def seat_in(summary: MatchSummary, player_id: str) -> int | None:
    return next((n for n, player in enumerate(summary.players) if player.id == player_id), None)


def events_in(rows: Sequence[LogRow]) -> list[bytes]:
    """A finished match's log. A damaged row counts as one event, for a check to find."""
    stand_in = [row for row in rows if row.seq == STAND_IN_SEQ]
    return [event for row in stand_in or rows for event in _events_of(row)]


def intact_events(rows: Sequence[LogRow]) -> list[bytes]:
    """Raises ValueError unless the rows are as their workers wrote them."""
    events: list[bytes] = []
    head = chain.ORIGIN
    for row in rows:
        if row.seq != len(events):
            raise ValueError(f"event {len(events)} is missing")
        for event in _events_of(row):
            events.append(event)
            head = chain.link(head, event)
        if head != row.head:
            raise ValueError(f"the row from event {row.seq} does not have its hash")
    if not events:
        raise ValueError("the log is gone")
    return events


def _events_of(row: LogRow) -> Sequence[bytes]:
    try:
        return Append.FromString(row.events).events
    except DecodeError:
        return [row.events]
