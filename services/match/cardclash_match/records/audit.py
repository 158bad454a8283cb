"""What staff may read: finished matches, exactly as they are stored."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from itertools import accumulate

from google.protobuf.message import DecodeError

from cardclash_log.enums import END_REASONS
from cardclash_log.games import BY_API_GAME
from cardclash_proto.bus.v1.admin_pb2 import DropEnded, MatchIds
from cardclash_proto.bus.v1.calls_pb2 import Caller
from cardclash_proto.bus.v1.events_pb2 import MatchEnded
from cardclash_proto.log.v1.log_pb2 import Append
from cardclash_proto.v1 import admin_pb2 as api
from cardclash_runtime.bus.calls import Calls
from cardclash_runtime.database.connections import Database, Row
from cardclash_runtime.errors import invalid
from cardclash_runtime.ids import FIRST_ID, LAST_ID, is_id
from cardclash_runtime.paging import MAX_PAGE_SIZE, Page
from cardclash_runtime.periods import bounds, bounds_ms, floor_ms, moment

# A NATS message holds 1 MiB.
_MAX_ANSWER_BYTES = 800_000
_FRAMING_BYTES = 4

# Joined end to end, a log's rows are one Append. A log without a result may hold live secrets.
_RECORDS = """
    SELECT m.match_id, e.ended_at, e.game, e.fee, e.ending, e.winners, e.announcement,
        (SELECT true FROM match.live WHERE match_id = m.match_id LIMIT 1) AS live,
        (SELECT true FROM match.log WHERE match_id = m.match_id LIMIT 1) AS has_log,
        (SELECT string_agg(events, '' ORDER BY seq) FROM match.log
            WHERE match_id = e.match_id) AS log
    FROM unnest($1::uuid[]) WITH ORDINALITY m (match_id, place)
    LEFT JOIN LATERAL (SELECT * FROM match.endings WHERE match_id = m.match_id LIMIT 1) e ON true
    ORDER BY place"""

_FILTERS = """
    ($5 = '' OR game = $5) AND ($6::bigint IS NULL OR fee = $6)
    AND (cardinality($7::text[]) = 0 OR ending = ANY($7))"""

_FIND = f"""
    SELECT ended_at, match_id, announcement FROM match.endings
    WHERE ended_at >= $1 AND (ended_at, match_id) < ($2, $3) AND {_FILTERS}
    ORDER BY ended_at DESC, match_id DESC LIMIT $4"""

_FIND_FOR_PLAYER = f"""
    SELECT ended_at, match_id, announcement FROM match.history JOIN match.endings USING (match_id)
    WHERE player_id = $8 AND ended_at_ms >= $1 AND (ended_at_ms, match_id) < ($2, $3) AND {_FILTERS}
    ORDER BY ended_at_ms DESC, match_id DESC LIMIT $4"""


class Audit:
    def __init__(self, db: Database) -> None:
        self._db = db

    def answer_on(self, calls: Calls) -> None:
        calls.answer(api.FindMatchesRequest, self.find)
        calls.answer(api.GetMatchRecordsRequest, self.records)
        calls.answer(api.ExportMatchesRequest, self.export)
        calls.answer(DropEnded, self.drop_ended)

    async def find(
        self, request: api.FindMatchesRequest, caller: Caller
    ) -> api.FindMatchesResponse:
        page = Page(request)
        from_ms, to_ms = bounds_ms(request.period)
        before_ms, before_id = to_ms, FIRST_ID
        if page.number is not None and page.number < to_ms:
            before_ms, before_id = page.number, page.id or LAST_ID
        try:
            game = BY_API_GAME[request.game].name if request.game else ""
            endings = [END_REASONS.member[reason].value for reason in request.endings]
        except KeyError:
            raise invalid("game or endings has a value that this server does not know") from None
        fee = request.fee if request.HasField("fee") else None
        rest = before_id, page.limit, game, fee, endings
        if request.player_id:
            rows = await self._db.fetch(
                _FIND_FOR_PLAYER, from_ms, before_ms, *rest, request.player_id
            )
        else:
            rows = await self._db.fetch(_FIND, moment(from_ms), moment(before_ms), *rest)
        shown, token = page.cut(rows, lambda row: (floor_ms(row["ended_at"]), row["match_id"]))
        matches = [MatchEnded.FromString(row["announcement"]).summary for row in shown]
        return api.FindMatchesResponse(matches=matches, next_page_token=token)

    async def records(
        self, request: api.GetMatchRecordsRequest, caller: Caller
    ) -> api.GetMatchRecordsResponse:
        return api.GetMatchRecordsResponse(
            records=await self._records(request.match_ids, request.skip_events)
        )

    async def export(
        self, request: api.ExportMatchesRequest, caller: Caller
    ) -> api.ExportMatchesResponse:
        start, end = bounds(request.period)
        answer = api.ExportMatchesResponse()
        after = start, FIRST_ID
        if request.page_token:
            after = _read_token(request.page_token)
        else:
            answer.total = await self._db.value(
                "SELECT count(*) FROM match.endings WHERE ended_at >= $1 AND ended_at < $2",
                start,
                end,
            )
        keys = await self._db.fetch(
            "SELECT ended_at, match_id FROM match.endings "
            "WHERE (ended_at, match_id) > ($1, $2) AND ended_at < $3 "
            "ORDER BY ended_at, match_id LIMIT $4",
            *after,
            end,
            MAX_PAGE_SIZE + 1,
        )
        answer.records.extend(await self._records([key[1] for key in keys[:MAX_PAGE_SIZE]]))
        if len(answer.records) < len(keys):
            ended_at, match_id = keys[len(answer.records) - 1]
            answer.next_page_token = f"{ended_at.isoformat()}_{match_id}"
        return answer

    async def drop_ended(self, request: DropEnded, caller: Caller) -> MatchIds:
        start, end = bounds(request.period)
        rows = await self._db.fetch(
            """
            SELECT id FROM unnest($1::uuid[]) id WHERE (
                SELECT ended_at >= $2 AND ended_at < $3 FROM match.endings WHERE match_id = id
            ) IS NOT TRUE""",
            list(request.match_ids),
            start,
            end,
        )
        return MatchIds(match_ids=[row[0] for row in rows])

    async def _records(
        self, match_ids: Sequence[str], skip_events: int = 0
    ) -> list[api.MatchRecord]:
        """As many of them as fit in one answer."""
        records: list[api.MatchRecord] = []
        size = 0
        for row in await self._db.fetch(_RECORDS, list(match_ids)):
            record = _record(row, skip_events)
            size += record.ByteSize()
            if records and size > _MAX_ANSWER_BYTES:
                break
            records.append(record)
        return records


def _read_token(token: str) -> tuple[datetime, str]:
    # To the microsecond, which only an edited row has: a coarser key could repeat a page for ever.
    ended_at, _, match_id = token.partition("_")
    with suppress(ValueError, OverflowError):
        if is_id(match_id):
            return datetime.fromisoformat(ended_at).astimezone(UTC), match_id
    raise invalid("page_token is not one that this server gave")


def _record(row: Row, skip_events: int) -> api.MatchRecord:
    record = api.MatchRecord(match_id=row["match_id"], live=row["live"], has_log=row["has_log"])
    if row["ended_at"] is None or row["live"]:
        return record
    result = record.result
    result.game, result.fee, result.ending = row["game"], row["fee"], row["ending"]
    result.winners.extend(row["winners"])
    result.ended_at_ms = floor_ms(row["ended_at"])
    # Damaged bytes are left out, which the auditor's check then reports.
    with suppress(DecodeError):
        announced = MatchEnded.FromString(row["announcement"])
        result.summary.CopyFrom(announced.summary)
        result.head = announced.head
    with suppress(DecodeError):
        events = Append.FromString(row["log"] or b"").events[skip_events:]
        if len(row["log"] or b"") > _MAX_ANSWER_BYTES:
            sizes = accumulate(len(event) + _FRAMING_BYTES for event in events)
            fitting = max(1, sum(size <= _MAX_ANSWER_BYTES for size in sizes))
            record.has_more_events, events = fitting < len(events), events[:fitting]
        record.events.extend(events)
    return record
