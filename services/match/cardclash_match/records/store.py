"""History and standings, and the endings that are waiting to go into them."""

from collections.abc import Iterable

from sqlalchemy import (
    BigInteger,
    ColumnElement,
    Float,
    FromClause,
    Integer,
    Text,
    and_,
    any_,
    bindparam,
    delete,
    exists,
    func,
    literal_column,
    select,
    text,
    true,
    tuple_,
)
from sqlalchemy.dialects.postgresql import Insert, insert

from cardclash_engine.table.events import Outcome
from cardclash_match.records.model import Finished, HistoryRow, PageStart, PastMatch, Standing
from cardclash_match.tables import endings, history, standings, unrecorded
from cardclash_proto.bus.v1.events_pb2 import MatchEnded
from cardclash_runtime.database.connections import Database, Row, Sql
from cardclash_runtime.database.statements import ID, Precompiled, Rows, array

_PLAYER = bindparam("player", type_=ID)
_LIMIT = bindparam("limit", type_=Integer)
_AFTER = bindparam("after", type_=ID)
_PAGE_START = tuple_(bindparam("number", type_=BigInteger), bindparam("id", type_=ID))

_HISTORY_ROWS = Rows(
    "played", player_id=ID, ended_at_ms=BigInteger, match_id=ID, xp=Integer, counts_as=Text
)
# Writers lock rows in one order, here and in standings, or two of them could deadlock.
_INSERT_HISTORY = insert(history).from_select(
    history.c.keys(),
    select(_HISTORY_ROWS.table).order_by(_HISTORY_ROWS.c.match_id, _HISTORY_ROWS.c.player_id),
)


def _add_to_standings(rows: FromClause) -> Insert:
    """`rows` has the columns of history."""
    counts = (
        func.count().filter(rows.c.counts_as == literal_column(f"'{outcome.value}'"))
        for outcome in (Outcome.WIN, Outcome.LOSS, Outcome.DRAW)
    )
    player = rows.c.player_id
    sums = select(player, func.sum(rows.c.xp), *counts).group_by(player).order_by(player)
    add = insert(standings).from_select(standings.c.keys(), sums)
    return add.on_conflict_do_update(
        index_elements=[standings.c.player_id],
        set_={c: standings.c[c] + add.excluded[c] for c in ("xp", "wins", "losses", "draws")},
    )


# Following the endings.

_UNRECORDED = Precompiled(
    select(
        unrecorded.c.match_id,
        # Not a join, which could be planned as a scan of all the endings.
        select(endings.c.announcement)
        .where(endings.c.match_id == unrecorded.c.match_id)
        .label("announcement"),
    )
    .order_by(unrecorded.c.match_id)
    .limit(_LIMIT)
)
# History's key is what counts an ending once: standings get only the rows that were new to it.
_NEW_TO_HISTORY = _INSERT_HISTORY.on_conflict_do_nothing().returning(history).cte("added")
_TICK_OFF = delete(unrecorded).where(unrecorded.c.match_id == any_(array("match_ids", ID)))
_RECORD = Precompiled(_add_to_standings(_NEW_TO_HISTORY).add_cte(_TICK_OFF.cte("recorded")))
_LAG_S = select(func.extract("epoch", func.now() - func.min(unrecorded.c.since)).cast(Float))


async def unrecorded_endings(sql: Sql, limit: int) -> dict[str, bytes | None]:
    """Each match's announced ending, as stored."""
    return {row.match_id: row.announcement for row in await sql.fetch(_UNRECORDED, limit=limit)}


async def record(sql: Sql, match_ids: Iterable[str], rows: Iterable[HistoryRow]) -> None:
    """Add these matches' rows to history and standings, unless another replica has."""
    await sql.execute(_RECORD, match_ids=list(match_ids), **_HISTORY_ROWS.bind(rows))


async def lag_s(sql: Sql) -> float:
    """How long the oldest unrecorded ending has waited."""
    return await sql.value(_LAG_S) or 0.0


# Reading.

_PAST_MATCHES = Precompiled(
    select(history.c.ended_at_ms, history.c.match_id, endings.c.announcement)
    .join(endings, endings.c.match_id == history.c.match_id)
    .where(history.c.player_id == _PLAYER)
    .where(tuple_(history.c.ended_at_ms, history.c.match_id) < _PAGE_START)
    .order_by(history.c.ended_at_ms.desc(), history.c.match_id.desc())
    .limit(_LIMIT)
)
_STANDING = Precompiled(select(standings).where(standings.c.player_id == _PLAYER))
_LEADERS = Precompiled(
    select(standings)
    .where(standings.c.xp > literal_column("0"))  # the index's own predicate
    .where(tuple_(standings.c.xp, standings.c.player_id) < _PAGE_START)
    .order_by(standings.c.xp.desc(), standings.c.player_id.desc())
    .limit(_LIMIT)
)


async def past_matches(sql: Sql, player_id: str, start: PageStart, limit: int) -> list[PastMatch]:
    rows = await sql.fetch(
        _PAST_MATCHES, player=player_id, number=start.number, id=start.id, limit=limit
    )
    return [
        PastMatch(row.ended_at_ms, row.match_id, MatchEnded.FromString(row.announcement).summary)
        for row in rows
    ]


async def standing_of(sql: Sql, player_id: str) -> Standing:
    row = await sql.fetch_one(_STANDING, player=player_id)
    return _standing(row) if row else Standing(player_id)


async def leaders(sql: Sql, start: PageStart, limit: int) -> list[Standing]:
    rows = await sql.fetch(_LEADERS, number=start.number, id=start.id, limit=limit)
    return [_standing(row) for row in rows]


def _standing(row: Row) -> Standing:
    return Standing(row.player_id, row.xp, row.wins, row.losses, row.draws)


# Rebuilding.


def _in_range(table: FromClause) -> ColumnElement[bool]:
    return and_(table.c.player_id > _AFTER, table.c.player_id <= bindparam("last", type_=ID))


_ENDED_AFTER = (
    select(
        endings.c.match_id,
        (~exists().where(unrecorded.c.match_id == endings.c.match_id)).label("is_recorded"),
    )
    .where(endings.c.match_id > _AFTER)
    .order_by(endings.c.match_id)
    .limit(_LIMIT)
)
_REWRITE_HISTORY = Precompiled(
    _INSERT_HISTORY.on_conflict_do_update(
        constraint=history.primary_key,
        set_={c: _INSERT_HISTORY.excluded[c] for c in ("xp", "counts_as")},
    )
)
_PLAYER_ROWS_AHEAD = (
    select(history.c.player_id)
    .where(history.c.player_id > _AFTER)
    .order_by(history.c.player_id)
    .offset(bindparam("rows", type_=Integer))
    .limit(1)
)
_DROP_HISTORY_WITHOUT_ENDING = delete(history).where(
    _in_range(history),
    select(true()).where(endings.c.match_id == history.c.match_id).scalar_subquery().is_(None),
)
_LOCK_STANDINGS = text(f"LOCK {standings.fullname} IN EXCLUSIVE MODE")
_DROP_STANDINGS = delete(standings).where(_in_range(standings))
_ADD_UP_STANDINGS = _add_to_standings(select(history).where(_in_range(history)).subquery())


async def ended_after(sql: Sql, match_id: str, limit: int) -> list[Finished]:
    rows = await sql.fetch(_ENDED_AFTER, after=match_id, limit=limit)
    return [Finished(row.match_id, row.is_recorded) for row in rows]


async def rewrite_history(sql: Sql, rows: Iterable[HistoryRow]) -> None:
    await sql.execute(_REWRITE_HISTORY, **_HISTORY_ROWS.bind(rows))


async def player_ahead(sql: Sql, after_id: str, rows: int) -> str | None:
    """The player that many rows of history further on, if there are so many."""
    player_id: str | None = await sql.value(_PLAYER_ROWS_AHEAD, after=after_id, rows=rows)
    return player_id


async def add_up_standings(db: Database, after_id: str, last_id: str) -> None:
    """Afresh, from history, for the players in that range."""
    await db.execute(_DROP_HISTORY_WITHOUT_ENDING, after=after_id, last=last_id)
    async with db.transaction() as sql:
        # An ending that was recorded in between would be counted twice, or not at all.
        await sql.execute(_LOCK_STANDINGS)
        await sql.execute(_DROP_STANDINGS, after=after_id, last=last_id)
        await sql.execute(_ADD_UP_STANDINGS, after=after_id, last=last_id)
