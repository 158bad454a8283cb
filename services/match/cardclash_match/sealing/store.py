"""Reads endings as they are sealed."""

from collections.abc import Sequence
from datetime import UTC, datetime

from google.protobuf.message import DecodeError
from sqlalchemy import any_, bindparam, select, tuple_

from cardclash_match.tables import endings, seals
from cardclash_proto.bus.v1.events_pb2 import MatchEnded
from cardclash_runtime.database.connections import Row, Sql
from cardclash_runtime.database.statements import ID, Precompiled, array
from cardclash_runtime.ids import is_id
from cardclash_runtime.paging import MAX_KEY
from cardclash_runtime.periods import floor_ms, moment
from cardclash_runtime.sealing.model import Bounds
from cardclash_runtime.sealing.sealer import Source
from cardclash_runtime.sealing.store import Store
from cardclash_seal.checkpoints import Log
from cardclash_seal.leaves import Ending

_EARLIEST, _LATEST = datetime.min.replace(tzinfo=UTC), datetime.max.replace(tzinfo=UTC)
_ORDER = endings.c.ended_at, endings.c.match_id
_READ = Precompiled(
    select(endings).where(endings.c.match_id == any_(array("match_ids", ID))).order_by(*_ORDER)
)
_FIRST = (
    select(endings.c.match_id)
    .where(endings.c.ended_at >= bindparam("low"), endings.c.ended_at < bindparam("high"))
    .order_by(*_ORDER)
    .limit(bindparam("limit"))
)
_last = endings.alias("last")
_last_id = bindparam("after", type_=ID)
_last_at = select(_last.c.ended_at).where(_last.c.match_id == _last_id).scalar_subquery()
_NEXT = _FIRST.where(tuple_(*_ORDER) > tuple_(_last_at, _last_id))


async def read_endings(sql: Sql, match_ids: Sequence[str]) -> list[Ending]:
    return [_ending(row) for row in await sql.fetch(_READ, match_ids=list(match_ids))]


async def read_announcements(sql: Sql, match_ids: Sequence[str]) -> dict[str, MatchEnded]:
    return {row.match_id: _announced(row) for row in await sql.fetch(_READ, match_ids=[*match_ids])}


def _announced(row: Row) -> MatchEnded:
    try:
        return MatchEnded.FromString(row.announcement)
    except DecodeError:
        return MatchEnded()  # One damaged row must not hold up the log.


def _ending(row: Row) -> Ending:
    head = _announced(row).head
    result = row.game, row.fee, row.ending, tuple(row.winners)
    return Ending(row.match_id, floor_ms(row.ended_at), head, *result)


def _moment(at_ms: int | None, otherwise: datetime) -> datetime:
    return otherwise if at_ms is None else moment(min(max(at_ms, 0), MAX_KEY))


async def _ids_after(sql: Sql, after: str, limit: int, within: Bounds) -> list[str]:
    low, high = _moment(within.low, _EARLIEST), _moment(within.high, _LATEST)
    binds = {"low": low, "high": high, "limit": limit}
    rows = await (sql.fetch(_NEXT, after=after, **binds) if after else sql.fetch(_FIRST, **binds))
    return [row.match_id for row in rows]


ENDINGS = Source(Log.MATCHES, Store(seals), read_endings, _ids_after, is_id)
