"""Searches the endings, and reads matches whole."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any

from sqlalchemy import (
    BigInteger,
    ColumnElement,
    DateTime,
    FromClause,
    Integer,
    ScalarSelect,
    Select,
    Text,
    and_,
    any_,
    bindparam,
    func,
    literal_column,
    or_,
    select,
    true,
    tuple_,
)
from sqlalchemy.dialects.postgresql import aggregate_order_by

from cardclash_match.logs.model import STAND_IN_SEQ
from cardclash_match.records.audit.model import ExportKey, Result, Search, StoredMatch
from cardclash_match.records.model import PastMatch
from cardclash_match.tables import endings, history, live, log
from cardclash_proto.bus.v1.events_pb2 import MatchEnded
from cardclash_runtime.database.connections import Row, Sql
from cardclash_runtime.database.statements import ID, array
from cardclash_runtime.periods import floor_ms, moment

_LIMIT = bindparam("limit", type_=Integer)
_START = bindparam("start", type_=DateTime(timezone=True))
_END = bindparam("end", type_=DateTime(timezone=True))
_IN_PERIOD = and_(endings.c.ended_at >= _START, endings.c.ended_at < _END)

# What is looked up for each of these is a subquery, so that it goes by the key whatever the
# planner believes about the tables' sizes.
_ASKED = (
    func.unnest(array("match_ids", ID))
    .table_valued("match_id", with_ordinality="place")
    .render_derived(name="asked")
)


def _find(ended_at: ColumnElement[Any], match_id: ColumnElement[str]) -> Select[Any, Any, Any]:
    game, fee = bindparam("game", type_=Text), bindparam("fee", type_=BigInteger)
    reasons = array("endings", Text)
    before = tuple_(bindparam("before", type_=ended_at.type), bindparam("before_id", type_=ID))
    return (
        select(endings.c.ended_at, endings.c.match_id, endings.c.announcement)
        .where(ended_at >= bindparam("since"), tuple_(ended_at, match_id) < before)
        .where(or_(game.is_(None), endings.c.game == game))
        .where(or_(fee.is_(None), endings.c.fee == fee))
        .where(or_(reasons.is_(None), endings.c.ending == any_(reasons)))
        .order_by(ended_at.desc(), match_id.desc())
        .limit(_LIMIT)
    )


def _is_in(table: FromClause) -> ScalarSelect[bool]:
    return select(true()).where(table.c.match_id == _ASKED.c.match_id).limit(1).scalar_subquery()


def _stored_matches() -> Select[*tuple[Any, ...]]:
    ended = select(endings).where(endings.c.match_id == _ASKED.c.match_id).limit(1).lateral()
    # Joined end to end, a log's rows are one Append. A log without an ending may hold live secrets.
    events = func.string_agg(log.c.events, aggregate_order_by(literal_column("''"), log.c.seq))
    of_match = log.c.match_id == ended.c.match_id
    stand_in = select(log.c.events).where(of_match, log.c.seq == STAND_IN_SEQ).scalar_subquery()
    return (
        select(
            _ASKED.c.match_id,
            *ended.c["ended_at", "game", "fee", "ending", "winners", "announcement"],
            _is_in(live).label("is_live"),
            _is_in(log).label("has_log"),
            func.coalesce(stand_in, select(events).where(of_match).scalar_subquery()).label("log"),
        )
        .outerjoin_from(_ASKED, ended, true())
        .order_by(_ASKED.c.place)
    )


_FIND = _find(endings.c.ended_at, endings.c.match_id)
_FIND_FOR_PLAYER = (
    _find(history.c.ended_at_ms, history.c.match_id)
    .join(history, history.c.match_id == endings.c.match_id)
    .where(history.c.player_id == bindparam("player"))
)
_STORED_MATCHES = _stored_matches()
_COUNT = select(func.count()).select_from(endings).where(_IN_PERIOD)
_EXPORT_KEYS = (
    select(endings.c.ended_at, endings.c.match_id)
    .where(
        tuple_(endings.c.ended_at, endings.c.match_id) > tuple_(_START, bindparam("id", type_=ID))
    )
    .where(endings.c.ended_at < _END)
    .order_by(endings.c.ended_at, endings.c.match_id)
    .limit(_LIMIT)
)
_NOT_ENDED_IN = select(_ASKED.c.match_id).where(
    select(_IN_PERIOD).where(endings.c.match_id == _ASKED.c.match_id).scalar_subquery().is_not(True)
)


async def find(sql: Sql, search: Search) -> list[PastMatch]:
    since, before = moment(search.from_ms), moment(search.before.number)
    rows = await sql.fetch(_FIND, since=since, before=before, **_filters(search))
    return [_past_match(row) for row in rows]


async def find_for_player(sql: Sql, search: Search, player_id: str) -> list[PastMatch]:
    """The only statement here that reads history."""
    period = {"since": search.from_ms, "before": search.before.number}
    rows = await sql.fetch(_FIND_FOR_PLAYER, player=player_id, **period, **_filters(search))
    return [_past_match(row) for row in rows]


def _filters(search: Search) -> dict[str, Any]:
    return {
        "before_id": search.before.id,
        "limit": search.limit,
        "game": search.game,
        "fee": search.fee,
        "endings": search.endings and list(search.endings),
    }


def _past_match(row: Row) -> PastMatch:
    summary = MatchEnded.FromString(row.announcement).summary
    return PastMatch(floor_ms(row.ended_at), row.match_id, summary)


async def stored_matches(sql: Sql, match_ids: Iterable[str]) -> list[StoredMatch]:
    """One for each id, in their order, whether or not there is such a match."""
    rows = await sql.fetch(_STORED_MATCHES, match_ids=list(match_ids))
    return [StoredMatch(r.match_id, bool(r.is_live), bool(r.has_log), _result(r)) for r in rows]


def _result(row: Row) -> Result | None:
    if row.ended_at is None:
        return None
    winners, events = tuple(row.winners), row.log or b""
    return Result(row.ended_at, row.game, row.fee, row.ending, winners, row.announcement, events)


async def count_ended(sql: Sql, start: datetime, end: datetime) -> int:
    return int(await sql.value(_COUNT, start=start, end=end))


async def export_keys(sql: Sql, after: ExportKey, end: datetime, limit: int) -> list[ExportKey]:
    rows = await sql.fetch(
        _EXPORT_KEYS, start=after.ended_at, id=after.match_id, end=end, limit=limit
    )
    return [ExportKey(row.ended_at, row.match_id) for row in rows]


async def not_ended_in(
    sql: Sql, match_ids: Iterable[str], start: datetime, end: datetime
) -> list[str]:
    rows = await sql.fetch(_NOT_ENDED_IN, match_ids=list(match_ids), start=start, end=end)
    return [row.match_id for row in rows]
