"""Tournaments' rows and records, and operators' repeats."""

from collections.abc import Sequence
from dataclasses import asdict, fields
from typing import Any

from sqlalchemy import (
    BigInteger,
    ColumnElement,
    Integer,
    LargeBinary,
    Select,
    any_,
    bindparam,
    exists,
    func,
    insert,
    literal_column,
    null,
    or_,
    select,
    true,
    tuple_,
    union_all,
    update,
)

from cardclash_matchmaker.activities.store import PLAYER_ID
from cardclash_matchmaker.brackets.model import Listing, Repeat
from cardclash_matchmaker.locks import lock_players
from cardclash_matchmaker.tables import (
    tournament_entries,
    tournament_events,
    tournament_repeats,
    tournaments,
)
from cardclash_proto.v1.tournaments_pb2 import TOURNAMENT_STATE_OPEN, TOURNAMENT_STATE_RUNNING
from cardclash_runtime.database.clock import NOW_MS
from cardclash_runtime.database.connections import Connection, Row, Sql
from cardclash_runtime.database.statements import ID, Precompiled, Rows
from cardclash_runtime.ids import FIRST_ID, LAST_ID
from cardclash_runtime.paging import MAX_KEY, Page

CLAIMED_AT_ONCE = 8
_LEASE_MS = 5000
_MAX_STUCK = 100

TOURNAMENT_ID = bindparam("tournament", type_=ID)
_NOW = NOW_MS.element
# With a constant in the text, as in its index.
_HAS_ENDED = tournaments.c.state > literal_column(str(TOURNAMENT_STATE_RUNNING))
_COLUMNS = [field.name for field in fields(Listing)]


def listing_of(row: Row) -> Listing:
    return Listing(*(getattr(row, column) for column in _COLUMNS))


async def lock_all_tournaments(sql: Connection) -> None:
    """For the rules that span tournaments. Wait for no tournament's row while holding it."""
    await lock_players(sql, "tournaments")


_FIND = select(tournaments, NOW_MS).where(tournaments.c.id == TOURNAMENT_ID)
_LOCK = _FIND.with_for_update()
_FOR_REQUEST = select(tournaments).where(tournaments.c.request_key == bindparam("key"))
_ADD = insert(tournaments)
_SAVE = update(tournaments).where(tournaments.c.id == TOURNAMENT_ID)


async def find(sql: Sql, tournament_id: str) -> Listing | None:
    row = await sql.fetch_one(_FIND, tournament=tournament_id)
    return listing_of(row) if row else None


async def lock(sql: Sql, tournament_id: str) -> tuple[Listing, int] | None:
    """With the database's time."""
    row = await sql.fetch_one(_LOCK, tournament=tournament_id)
    return (listing_of(row), row.now_ms) if row else None


async def made_for(sql: Sql, request_key: str) -> Listing | None:
    row = await sql.fetch_one(_FOR_REQUEST, key=request_key)
    return listing_of(row) if row else None


async def add(sql: Sql, listing: Listing) -> None:
    await sql.execute(_ADD, **asdict(listing))


async def save(sql: Sql, listing: Listing) -> None:
    values = asdict(listing)
    await sql.execute(_SAVE, tournament=values.pop("id"), **values)


_NEW = Rows("new", number=Integer, event=LargeBinary)
_APPEND = Precompiled(
    insert(tournament_events).from_select(
        ["tournament_id", "number", "event"], select(TOURNAMENT_ID, _NEW.table)
    )
)
_EVENTS = Precompiled(
    select(tournament_events.c.event)
    .where(tournament_events.c.tournament_id == TOURNAMENT_ID)
    .where(tournament_events.c.number >= bindparam("start", type_=Integer))
    .where(tournament_events.c.number < bindparam("stop", type_=Integer))
    .order_by(tournament_events.c.number)
)


async def append(sql: Sql, tournament_id: str, first: int, stored: Sequence[bytes]) -> None:
    await sql.execute(_APPEND, tournament=tournament_id, **_NEW.bind(enumerate(stored, first)))


async def events(sql: Sql, tournament_id: str, start: int, stop: int) -> list[bytes]:
    rows = await sql.fetch(_EVENTS, tournament=tournament_id, start=start, stop=stop)
    return [row.event for row in rows]


_KEY = tuple_(tournaments.c.listed_at_ms, tournaments.c.id)
_AFTER = tuple_(bindparam("at", type_=BigInteger), bindparam("after", type_=ID))
_OWN_ENTRY = (
    (tournament_entries.c.tournament_id == tournaments.c.id)
    & (tournament_entries.c.player_id == PLAYER_ID)
    & tournament_entries.c.shown.is_not(None)
)
_LIMIT = bindparam("limit", type_=Integer)
_IS_HOST = tournaments.c.host_id == PLAYER_ID
_HAS_ENTERED = tournaments.c.id.in_(
    select(tournament_entries.c.tournament_id).where(
        tournament_entries.c.player_id == PLAYER_ID, tournament_entries.c.shown.is_not(None)
    )
)


def _listing(ended: bool, *sources: ColumnElement[bool]) -> Select[Any]:
    """A page from each source, by its own index, and then a page of those."""
    order = [column.desc() if ended else column for column in _KEY.clauses]
    after = _KEY < _AFTER if ended else _KEY > _AFTER
    page = select(tournaments.c.id).where(_HAS_ENDED.is_(ended), after).order_by(*order)
    pages = union_all(*(page.where(source).limit(_LIMIT).correlate(None) for source in sources))
    return (
        select(tournaments, tournament_entries.c.shown)
        .outerjoin(tournament_entries, _OWN_ENTRY)
        .where(tournaments.c.id.in_(pages))
        .order_by(*order)
        .limit(_LIMIT)
    )


_ALL = {ended: _listing(ended, true()) for ended in (False, True)}
_VISIBLE = {
    ended: _listing(ended, tournaments.c.host_id.is_(None), _IS_HOST, _HAS_ENTERED)
    for ended in (False, True)
}


async def listed(
    sql: Sql, player_id: str | None, ended: bool, page: Page
) -> list[tuple[Listing, bytes | None]]:
    """Those that the player may list, each with its entry. With no player, all."""
    at, after = (MAX_KEY, LAST_ID) if ended else (0, FIRST_ID)
    rows = await sql.fetch(
        (_VISIBLE if player_id else _ALL)[ended],
        player=player_id,
        at=at if page.number is None else page.number,
        after=page.id or after,
        limit=page.limit,
    )
    return [(listing_of(row), row.shown) for row in rows]


_HOSTED = select(
    func.count().filter(~_HAS_ENDED).label("live"),
    func.count().filter(tournaments.c.id >= bindparam("since", type_=ID)).label("recent"),
).where(_IS_HOST)
_SCHEDULED = select(func.count()).where(_HAS_ENDED.is_(False), tournaments.c.host_id.is_(None))
_OPEN_OF_HOST = select(tournaments.c.id).where(
    _IS_HOST, tournaments.c.state == TOURNAMENT_STATE_OPEN
)
_UNNAME = update(tournaments).where(_IS_HOST).values(name=bindparam("to"))


async def hosted_by(sql: Sql, player_id: str, since_id: str) -> tuple[int, int]:
    """How many have not ended, and how many were made since that id was."""
    [row] = await sql.fetch(_HOSTED, player=player_id, since=since_id)
    return row.live, row.recent


async def scheduled(sql: Sql) -> int:
    return int(await sql.value(_SCHEDULED))


async def open_of_host(sql: Sql, player_id: str) -> list[str]:
    return [row.id for row in await sql.fetch(_OPEN_OF_HOST, player=player_id)]


async def rename_hosted(sql: Sql, player_id: str, name: str) -> None:
    await sql.execute(_UNNAME, player=player_id, to=name)


_IS_DUE = tournaments.c.due_at_ms <= _NOW
_REPEAT_IS_DUE = tournament_repeats.c.last_start_ms <= _NOW
ANY_IS_DUE: ColumnElement[bool] = or_(exists().where(_IS_DUE), exists().where(_REPEAT_IS_DUE))


def _some(rows: Select[Any]) -> Select[Any]:
    return rows.limit(CLAIMED_AT_ONCE).with_for_update(skip_locked=True).correlate(None)


_DUE = _some(select(tournaments.c.id).where(_IS_DUE).order_by(tournaments.c.due_at_ms))
_CLAIM = (
    update(tournaments)
    .where(tournaments.c.id == any_(func.array(_DUE.scalar_subquery())))
    .values(due_at_ms=_NOW + _LEASE_MS)
    .returning(tournaments.c.id)
)


async def claim_due(sql: Sql) -> list[str]:
    """Some that no other replica gets. Unless one is saved, it is due again in a few seconds."""
    return [row.id for row in await sql.fetch(_CLAIM)]


_IS_UNFINISHED = tournaments.c.due_at_ms.is_not(None)
_CENSUS = (
    select(
        tournaments.c.state,
        func.count().label("how_many"),
        func.max(_NOW - tournaments.c.owed_since_ms).label("overdue_ms"),
    )
    .where(_IS_UNFINISHED)
    .group_by(tournaments.c.state)
)
_OVERDUE = (
    select(tournaments)
    .where(_IS_UNFINISHED, tournaments.c.owed_since_ms < _NOW - bindparam("age", type_=BigInteger))
    .order_by(tournaments.c.owed_since_ms)
    .limit(_MAX_STUCK)
)


async def census(sql: Sql) -> tuple[dict[int, int], int]:
    """How many with work left are in each state, and by how long the worst is overdue."""
    rows = await sql.fetch(_CENSUS)
    return {r.state: r.how_many for r in rows}, max([0, *(r.overdue_ms or 0 for r in rows)])


async def overdue(sql: Sql, age_ms: int) -> list[Listing]:
    return list(map(listing_of, await sql.fetch(_OVERDUE, age=age_ms)))


_IS_THE_REPEAT = tournament_repeats.c.id == bindparam("repeat", type_=ID)
_ADD_REPEAT = insert(tournament_repeats)
_REPEATS = (
    select(tournament_repeats)
    .where(tournament_repeats.c.last_start_ms.is_not(None))
    .order_by(tournament_repeats.c.id)
)
_DUE_REPEATS = _some(select(tournament_repeats).where(_REPEAT_IS_DUE))
_MOVE_REPEAT = update(tournament_repeats).where(_IS_THE_REPEAT)
_STOP_REPEAT = _MOVE_REPEAT.values(last_start_ms=null()).returning(tournament_repeats.c.id)


async def add_repeat(sql: Sql, repeat: Repeat) -> None:
    await sql.execute(_ADD_REPEAT, **asdict(repeat))


async def repeats(sql: Sql) -> list[Repeat]:
    return [Repeat(*row) for row in await sql.fetch(_REPEATS)]


async def lock_due_repeats(sql: Sql) -> list[Repeat]:
    return [Repeat(*row) for row in await sql.fetch(_DUE_REPEATS)]


async def move_repeat(sql: Sql, repeat_id: str, last_start_ms: int) -> None:
    await sql.execute(_MOVE_REPEAT, repeat=repeat_id, last_start_ms=last_start_ms)


async def stop_repeat(sql: Sql, repeat_id: str) -> bool:
    """Returns whether there is such a repeat."""
    return bool(await sql.fetch(_STOP_REPEAT, repeat=repeat_id))
