"""Ratings, their changes, and how far along the sealed log they are."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from sqlalchemy import (
    BigInteger,
    ColumnElement,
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
    true,
    tuple_,
    update,
)
from sqlalchemy.dialects.postgresql import Insert, insert

from cardclash_match.records.ratings.model import Change, Key, Rating
from cardclash_match.tables import endings, rating_changes, rating_cursor, ratings, seals
from cardclash_runtime.database.clock import NOW_MS
from cardclash_runtime.database.connections import Connection, Row, Sql
from cardclash_runtime.database.statements import ID, Precompiled, Rows, array
from cardclash_runtime.paging import MAX_KEY

_leaves = seals.leaves
_ONE = literal_column("1", Integer)
_PLAYER = bindparam("player", type_=ID)
_LIMIT = bindparam("limit", type_=Integer)
_START, _STOP = bindparam("start", type_=BigInteger), bindparam("stop", type_=BigInteger)
_NEWEST_FIRST = rating_changes.c.position.desc()
_CURSOR = func.coalesce(select(rating_cursor.c.position).scalar_subquery(), literal_column("0"))


def _change(row: Row) -> Change:
    rating = Rating(row.mean, row.deviation, row.matches, row.provisional)
    return Change(
        row.position, row.player_id, row.mode, row.match_id, row.ended_at_ms, rating, row.change
    )


# Reading.

_KEYS = Rows("keys", player_id=ID, mode=Integer)
_LAST = (
    select(rating_changes)
    .where(rating_changes.c.player_id == _KEYS.c.player_id, rating_changes.c.mode == _KEYS.c.mode)
    .where(rating_changes.c.position < _STOP)
    .order_by(_NEWEST_FIRST)
    .limit(_ONE)
    .lateral()
)
_LAST_OF_EACH = Precompiled(select(_LAST).select_from(_KEYS.table.join(_LAST, true())))
_PAGE = Precompiled(
    select(rating_changes)
    .where(rating_changes.c.player_id == _PLAYER, rating_changes.c.mode == bindparam("mode"))
    .where(rating_changes.c.position < _STOP)
    .order_by(_NEWEST_FIRST)
    .limit(_LIMIT)
)
_POSITIONS = select(_leaves.c.position).where(_leaves.c.key == any_(array("match_ids", Text)))
_IN_MATCHES = Precompiled(
    select(rating_changes).where(
        rating_changes.c.position == any_(func.array(_POSITIONS.scalar_subquery())),
        rating_changes.c.player_id == _PLAYER,
    )
)
_LAG_MS = (
    select(NOW_MS - _leaves.c.filed_ms)
    .where(_leaves.c.position >= _CURSOR, _leaves.c.key.is_not(None))
    .order_by(_leaves.c.position)
    .limit(_ONE)
)


async def ratings_of(sql: Sql, keys: Iterable[Key], before: int = MAX_KEY) -> dict[Key, Rating]:
    """As they were before that position. Whoever had played no rated match is left out."""
    found = map(_change, await sql.fetch(_LAST_OF_EACH, stop=before, **_KEYS.bind(keys)))
    return {(change.player_id, change.mode): change.rating for change in found}


async def changes_before(sql: Sql, key: Key, position: int, limit: int) -> list[Change]:
    rows = await sql.fetch(_PAGE, player=key[0], mode=key[1], stop=position, limit=limit)
    return list(map(_change, rows))


async def changes_in(sql: Sql, player_id: str, match_ids: Iterable[str]) -> dict[str, Change]:
    rows = await sql.fetch(_IN_MATCHES, player=player_id, match_ids=list(match_ids))
    return {row.match_id: _change(row) for row in rows}


async def lag_s(sql: Sql) -> float | None:
    """The age of the oldest sealed ending that is not rated, if there is one."""
    lag_ms = await sql.value(_LAG_MS)
    return None if lag_ms is None else max(0, float(lag_ms) / 1000)


# Following the sealed log.


class Leaf(NamedTuple):
    position: int
    match_id: str | None


def _copy_to_ratings(changes: FromClause, *where: ColumnElement[bool]) -> Insert:
    """The last of `changes` for each player and mode."""
    key = changes.c.player_id, changes.c.mode
    place = func.row_number().over(partition_by=key, order_by=changes.c.position.desc())
    ranked = select(changes, place.label("place")).where(*where).subquery()
    names = ratings.c.keys()
    copy = insert(ratings).from_select(
        names, select(*(ranked.c[name] for name in names)).where(ranked.c.place == _ONE)
    )
    values = [column.name for column in ratings.c if not column.primary_key]
    old, new = (tuple_(*(row[name] for name in values)) for row in (ratings.c, copy.excluded))
    return copy.on_conflict_do_update(
        index_elements=ratings.primary_key.columns,
        set_={name: copy.excluded[name] for name in values},
        where=old != new,
    )


_LOCK = Precompiled(select(rating_cursor.c.position).with_for_update())
_BEGIN = insert(rating_cursor).values(position=0).on_conflict_do_nothing()
_LEAVES = Precompiled(
    select(_leaves.c.position, _leaves.c.key)
    .where(_leaves.c.position >= _START)
    .order_by(_leaves.c.position)
    .limit(_LIMIT)
)
_ANNOUNCEMENTS = Precompiled(
    select(endings.c.match_id, endings.c.announcement).where(
        endings.c.match_id == any_(array("match_ids", ID))
    )
)
_DROP = Precompiled(
    delete(rating_changes).where(
        rating_changes.c.position >= _START, rating_changes.c.position < _STOP
    )
)
_NEW = Rows("new_changes", **{column.name: column.type for column in rating_changes.c})
_ADDED = (
    insert(rating_changes)
    .from_select(rating_changes.c.keys(), select(_NEW.table))
    .returning(rating_changes)
    .cte("added")
)
_ADD = Precompiled(_copy_to_ratings(_ADDED, _ADDED.c.position >= _CURSOR))
_MOVE_CURSOR = Precompiled(update(rating_cursor).values(position=_STOP))


async def lock_cursor(sql: Connection) -> int:
    """The position of the first leaf that is not rated."""
    while (position := await sql.value(_LOCK)) is None:
        await sql.execute(_BEGIN)
    return int(position)


async def leaves_from(sql: Sql, position: int, limit: int) -> list[Leaf]:
    return [Leaf(*row) for row in await sql.fetch(_LEAVES, start=position, limit=limit)]


async def announcements(sql: Sql, match_ids: Iterable[str]) -> dict[str, bytes]:
    rows = await sql.fetch(_ANNOUNCEMENTS, match_ids=list(match_ids))
    return {row.match_id: row.announcement for row in rows}


async def replace_changes(sql: Connection, span: range, changes: Sequence[Change]) -> None:
    """Those that the cursor has not passed become their players' ratings."""
    await sql.execute(_DROP, start=span.start, stop=span.stop)
    rows = [
        (
            *(c.position, c.player_id, c.match_id, c.ended_at_ms),
            *(c.rating.mean, c.rating.deviation, c.rating.value, c.change),
            *(c.rating.matches, c.mode, c.rating.provisional),
        )
        for c in changes
    ]
    if rows:
        await sql.execute(_ADD, **_NEW.bind(rows))


async def move_cursor(sql: Connection, position: int) -> None:
    await sql.execute(_MOVE_CURSOR, stop=position)


# Rebuilding.

_AFTER = bindparam("after", type_=ID)


def _in_range(table: FromClause) -> ColumnElement[bool]:
    return and_(table.c.player_id > _AFTER, table.c.player_id <= bindparam("last", type_=ID))


_PLAYER_ROWS_AHEAD = (
    select(rating_changes.c.player_id)
    .where(rating_changes.c.player_id > _AFTER)
    .order_by(rating_changes.c.player_id)
    .offset(bindparam("rows", type_=Integer))
    .limit(_ONE)
)
_DROP_UNFOUNDED = delete(ratings).where(
    _in_range(ratings),
    ~exists().where(
        _in_range(rating_changes),
        rating_changes.c.player_id == ratings.c.player_id,
        rating_changes.c.mode == ratings.c.mode,
    ),
)
_COPY_RANGE = _copy_to_ratings(rating_changes, _in_range(rating_changes))


async def player_ahead(sql: Sql, after_id: str, rows: int) -> str | None:
    """The player that many changes further on, if there are so many."""
    player_id: str | None = await sql.value(_PLAYER_ROWS_AHEAD, after=after_id, rows=rows)
    return player_id


async def copy_last_changes(sql: Connection, after_id: str, last_id: str) -> None:
    """To the ratings of the players in that range. The caller has locked the cursor."""
    await sql.execute(_DROP_UNFOUNDED, after=after_id, last=last_id)
    await sql.execute(_COPY_RANGE, after=after_id, last=last_id)
