"""Searches, and how stored matches are fitted into answers."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import accumulate

from google.protobuf.message import DecodeError

from cardclash_log.enums import END_REASONS
from cardclash_log.games import BY_API_GAME
from cardclash_match.records.model import PageStart
from cardclash_proto.bus.v1.events_pb2 import MatchEnded
from cardclash_proto.log.v1.log_pb2 import Append
from cardclash_proto.v1 import admin_pb2 as api
from cardclash_runtime.errors import invalid, unknown_page_token
from cardclash_runtime.ids import FIRST_ID, LAST_ID, is_id
from cardclash_runtime.paging import Page
from cardclash_runtime.periods import bounds_ms, floor_ms

# A NATS message holds 1 MiB.
MAX_ANSWER_BYTES = 800_000
_FRAMING_BYTES = 4


@dataclass(frozen=True)
class Search:
    """One page of matches, the latest first. A filter that is None lets all through."""

    from_ms: int
    before: PageStart
    limit: int
    game: str | None
    fee: int | None
    endings: tuple[str, ...] | None


@dataclass(frozen=True)
class Result:
    ended_at: datetime
    game: str
    fee: int
    ending: str
    winners: tuple[str, ...]
    announcement: bytes
    log: bytes  # an Append with all of the match's events


@dataclass(frozen=True)
class StoredMatch:
    match_id: str
    is_live: bool
    has_log: bool
    result: Result | None


@dataclass(frozen=True)
class ExportKey:
    # To the microsecond, which only an edited row has: a coarser key could repeat a page for ever.
    ended_at: datetime
    match_id: str = FIRST_ID

    @property
    def token(self) -> str:
        return f"{self.ended_at.isoformat()}_{self.match_id}"


def read_export_token(token: str) -> ExportKey:
    ended_at, _, match_id = token.partition("_")
    with suppress(ValueError, OverflowError):
        if is_id(match_id):
            return ExportKey(datetime.fromisoformat(ended_at).astimezone(UTC), match_id)
    raise unknown_page_token()


def search_for(request: api.FindMatchesRequest, page: Page) -> Search:
    from_ms, to_ms = bounds_ms(request.period)
    before = PageStart(to_ms, FIRST_ID)
    if page.number is not None and page.number < to_ms:
        before = PageStart(page.number, page.id or LAST_ID)
    try:
        game = BY_API_GAME[request.game].name if request.game else None
        endings = tuple(END_REASONS.member[reason].value for reason in request.endings)
    except KeyError:
        raise invalid("game or endings has a value that this server does not know") from None
    fee = request.fee if request.HasField("fee") else None
    return Search(from_ms, before, page.limit, game, fee, endings or None)


def records_that_fit(matches: Iterable[StoredMatch], skip_events: int = 0) -> list[api.MatchRecord]:
    """As many as one answer holds, and at least one."""
    records: list[api.MatchRecord] = []
    size = 0
    for match in matches:
        record = _record(match, skip_events)
        size += record.ByteSize()
        if records and size > MAX_ANSWER_BYTES:
            break
        records.append(record)
    return records


def _record(match: StoredMatch, skip_events: int) -> api.MatchRecord:
    record = api.MatchRecord(match_id=match.match_id, live=match.is_live, has_log=match.has_log)
    stored = match.result
    if stored is None or match.is_live:
        return record
    result = record.result
    result.game, result.fee, result.ending = stored.game, stored.fee, stored.ending
    result.winners.extend(stored.winners)
    result.ended_at_ms = floor_ms(stored.ended_at)
    # Damaged bytes are left out, which the auditor's check then reports.
    with suppress(DecodeError):
        announced = MatchEnded.FromString(stored.announcement)
        result.summary.CopyFrom(announced.summary)
        result.head = announced.head
    with suppress(DecodeError):
        events = Append.FromString(stored.log).events[skip_events:]
        if len(stored.log) > MAX_ANSWER_BYTES:
            sizes = accumulate(len(event) + _FRAMING_BYTES for event in events)
            fitting = max(1, sum(size <= MAX_ANSWER_BYTES for size in sizes))
            record.has_more_events, events = fitting < len(events), events[:fitting]
        record.events.extend(events)
    return record
