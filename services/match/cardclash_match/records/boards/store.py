"""The boards' scores and counts, and the players whose scores are out of date.

A board that has just begun is in none of the planner's statistics, and looks empty. So no statement
filters scores by both board and player: the planner could read the whole board to find one.
"""

from collections.abc import Iterable, Sequence
from typing import Any

from sqlalchemy import (
    BigInteger,
    Boolean,
    ColumnElement,
    Float,
    FromClause,
    Integer,
    Text,
    and_,
    any_,
    bindparam,
    cast,
    delete,
    exists,
    false,
    func,
    literal_column,
    select,
    true,
    tuple_,
    union_all,
)
from sqlalchemy.dialects.postgresql import insert

from cardclash_match.records.boards.model import (
    DAY_MS,
    WIDTHS,
    Board,
    Buckets,
    CountChange,
    Earned,
    Place,
    Question,
    Rated,
    Score,
)
from cardclash_match.tables import board_counts as counts
from cardclash_match.tables import board_scores as scores
from cardclash_match.tables import board_visibility as visibility
from cardclash_match.tables import history, ratings, standings, unranked
from cardclash_runtime.database.connections import Connection, Sql
from cardclash_runtime.database.statements import ID, Precompiled, Rows, array

_PLAYER = bindparam("player", type_=ID)
_PLAYERS = any_(array("players", ID))
_LIMIT = bindparam("limit", type_=Integer)
_NAME, _UNTIL = bindparam("name", type_=Text), bindparam("until", type_=BigInteger)
_NOW_MS = cast(func.floor(func.extract("epoch", func.clock_timestamp()) * 1000), BigInteger)


def _is_of_board(table: FromClause) -> ColumnElement[bool]:
    return and_(table.c.until_ms == _UNTIL, table.c.board == _NAME)


def _binds(board: Board) -> dict[str, Any]:
    return {"name": board.name, "until": board.until_ms}


_CLOCK = Precompiled(select(_NOW_MS))


async def now_ms(sql: Sql) -> int:
    """The database's: a host whose clock ran ahead would drop a board that is in use."""
    return int(await sql.value(_CLOCK))


# Who is waiting. Triggers add to `unranked`, whichever version of the service has written.

_WAITING = Precompiled(
    select(unranked.c.player_id)
    .where(unranked.c.player_id > _PLAYER)
    .order_by(unranked.c.player_id)
    .limit(_LIMIT)
)
_WAITING_AMONG = Precompiled(
    select(unranked.c.player_id).where(unranked.c.player_id == _PLAYERS).distinct().limit(_LIMIT)
)
_LAG_S = select(func.extract("epoch", func.now() - func.min(unranked.c.since)).cast(Float))


async def waiting_after(sql: Sql, player_id: str, limit: int) -> list[str]:
    """In order. A player may come more than once."""
    return [row.player_id for row in await sql.fetch(_WAITING, player=player_id, limit=limit)]


async def waiting_among(sql: Sql, player_ids: Sequence[str], limit: int) -> list[str]:
    rows = await sql.fetch(_WAITING_AMONG, players=list(player_ids), limit=limit)
    return [row.player_id for row in rows]


async def lag_s(sql: Sql) -> float:
    return await sql.value(_LAG_S) or 0.0


_VISIBILITIES = Rows("told", player_id=ID, hidden=Boolean, version=BigInteger)
_INSERT_VISIBILITY = insert(visibility).from_select(
    visibility.c.keys(), select(_VISIBILITIES.table).order_by(_VISIBILITIES.c.player_id)
)
_SET_VISIBILITY = _INSERT_VISIBILITY.on_conflict_do_update(
    constraint=visibility.primary_key,
    set_={c: _INSERT_VISIBILITY.excluded[c] for c in ("hidden", "version")},
    where=visibility.c.version <= _INSERT_VISIBILITY.excluded.version,
)


async def set_visibility(sql: Sql, players: Iterable[tuple[str, bool, int]]) -> None:
    """Each is a player, whether it is hidden, and the version of that fact."""
    await sql.execute(_SET_VISIBILITY, **_VISIBILITIES.bind(players))


# Writing. All of it is under one lock, so no two writers can meet on a count.

_LOCK = Precompiled(
    select(
        func.pg_advisory_xact_lock(func.hashtext("match.boards")),
        # A commit that a crash undoes leaves its players waiting, so no reader waits for the disk.
        func.set_config("synchronous_commit", "off", true()),
    )
)
_TAKEN = (
    delete(unranked).where(unranked.c.player_id == _PLAYERS).returning(unranked.c.player_id).cte()
)
_IS_HIDDEN = select(visibility.c.hidden).where(visibility.c.player_id == _TAKEN.c.player_id)
_TAKE = Precompiled(select(_TAKEN.c.player_id, _IS_HIDDEN.label("hidden")))
_TOTAL_XP = Precompiled(
    select(*standings.c["player_id", "xp"]).where(standings.c.player_id == _PLAYERS)
)
_DAY = history.c.ended_at_ms // literal_column(str(DAY_MS), BigInteger)
_EACH = Rows("each", player_id=ID)
_DAYS = (
    select(_DAY.label("day"), func.sum(history.c.xp).label("xp"))
    .where(history.c.player_id == _EACH.c.player_id)
    .where(history.c.ended_at_ms >= bindparam("since_ms", type_=BigInteger))
    .group_by("day")
    .lateral()
)
_RECENT_XP = Precompiled(select(_EACH.c.player_id, _DAYS).join_from(_EACH.table, _DAYS, true()))
_SETTLED_RATINGS = Precompiled(
    select(*ratings.c["player_id", "mode", "rating", "ended_at_ms"]).where(
        ratings.c.player_id == _PLAYERS, ~ratings.c.provisional
    )
)
_DROP_SCORES = Precompiled(
    delete(scores).where(scores.c.player_id == _PLAYERS).returning(*scores.c[Score._fields])
)
_SCORES = Rows("new", board=Text, until_ms=BigInteger, player_id=ID, score=BigInteger)
_ADD_SCORES = Precompiled(insert(scores).from_select(Score._fields, select(_SCORES.table)))
_CHANGES = Rows(
    "change", board=Text, until_ms=BigInteger, width=Integer, bucket=BigInteger, players=Integer
)
_INSERT_COUNTS = insert(counts).from_select(CountChange._fields, select(_CHANGES.table))
# By `ctid`, since a join on the key could be planned as a scan of all the counts.
_CHANGE_COUNTS = Precompiled(
    _INSERT_COUNTS.on_conflict_do_update(
        constraint=counts.primary_key,
        set_={"players": counts.c.players + _INSERT_COUNTS.excluded.players},
    ).returning(cast(literal_column("ctid"), Text).label("row"), counts.c.players)
)
_DROP_COUNTS = Precompiled(
    delete(counts).where(
        literal_column("ctid") == any_(array("rows", Text).op("::")(literal_column("tid[]")))
    )
)


async def lock(sql: Connection) -> None:
    await sql.execute(_LOCK)


async def take(sql: Connection, player_ids: Iterable[str]) -> dict[str, bool]:
    """Those who were still waiting, and whether each is hidden."""
    rows = await sql.fetch(_TAKE, players=list(player_ids))
    return {row.player_id: bool(row.hidden) for row in rows}


async def total_xp(sql: Sql, player_ids: list[str]) -> dict[str, int]:
    return {row.player_id: row.xp for row in await sql.fetch(_TOTAL_XP, players=player_ids)}


async def recent_xp(sql: Sql, player_ids: list[str], since_ms: int) -> list[Earned]:
    rows = await sql.fetch(_RECENT_XP, each__player_id=player_ids, since_ms=since_ms)
    return [Earned(row.player_id, row.day * DAY_MS, row.xp) for row in rows]


async def settled_ratings(sql: Sql, player_ids: list[str]) -> list[Rated]:
    return [Rated(*row) for row in await sql.fetch(_SETTLED_RATINGS, players=player_ids)]


async def replace_scores(sql: Connection, player_ids: list[str], new: list[Score]) -> list[Score]:
    """Returns the old ones."""
    old = [Score(*row) for row in await sql.fetch(_DROP_SCORES, players=player_ids)]
    await sql.execute(_ADD_SCORES, **_SCORES.bind(new))
    return old


async def change_counts(sql: Connection, changes: Iterable[CountChange]) -> None:
    changed = await sql.fetch(_CHANGE_COUNTS, **_CHANGES.bind(changes))
    if emptied := [count.row for count in changed if not count.players]:
        await sql.execute(_DROP_COUNTS, rows=emptied)


def _purge(table: Any) -> Any:
    ctid: ColumnElement[Any] = literal_column("ctid")
    some = (
        select(ctid)
        .select_from(table)
        .where(table.c.until_ms <= _UNTIL)
        .order_by(table.c.until_ms)
        .limit(_LIMIT)
        .correlate(None)
    )
    gone = delete(table).where(ctid == any_(func.array(some.scalar_subquery()))).returning(true())
    return select(func.count()).select_from(gone.cte())


_PURGES = (_purge(scores), _purge(counts))


async def purge(sql: Connection, now_ms: int, limit: int) -> int:
    """Some rows of the boards that are over. Returns how many."""
    return sum([await sql.value(purge, until=now_ms, limit=limit) for purge in _PURGES])


# Rebuilding.

_NEXT_BOARDS = [
    select(table.c.until_ms, table.c.board)
    .where(tuple_(table.c.until_ms, table.c.board) > tuple_(_UNTIL, _NAME))
    .order_by(table.c.until_ms, table.c.board)
    .limit(1)
    for table in (scores, counts)
]
_PER_SCORE = (
    select(scores.c.score, func.count().label("players"))
    .where(_is_of_board(scores))
    .group_by(scores.c.score)
    .subquery()
)
_WIDTHS = Rows("widths", width=Integer)
_BUCKET = _PER_SCORE.c.score // _WIDTHS.c.width.cast(BigInteger)
_DUE_LESS_KEPT = union_all(
    select(_WIDTHS.c.width, _BUCKET.label("bucket"), _PER_SCORE.c.players).join_from(
        _PER_SCORE, _WIDTHS.table, true()
    ),
    select(counts.c.width, counts.c.bucket, -counts.c.players).where(_is_of_board(counts)),
).subquery()
_MISSING = func.sum(_DUE_LESS_KEPT.c.players).cast(Integer)
_MISCOUNTS = (
    select(*_DUE_LESS_KEPT.c["width", "bucket"], _MISSING)
    .group_by(*_DUE_LESS_KEPT.c["width", "bucket"])
    .having(_MISSING != 0)
)
_QUEUE_STRAYS = insert(unranked).from_select(
    ["player_id"],
    select(scores.c.player_id).where(
        _is_of_board(scores), ~exists().where(standings.c.player_id == scores.c.player_id)
    ),
)


async def board_after(sql: Sql, board: Board) -> Board | None:
    rows = [row for query in _NEXT_BOARDS for row in await sql.fetch(query, **_binds(board))]
    return min((Board(r.board, r.until_ms) for r in rows), key=lambda b: b[::-1], default=None)


async def queue_strays(sql: Sql, board: Board) -> None:
    """Those with a score and no standing, whom a rebuild of the standings does not queue."""
    await sql.execute(_QUEUE_STRAYS, **_binds(board))


async def miscounts(sql: Sql, board: Board) -> list[CountChange]:
    """The changes that would make the counts agree with the scores."""
    rows = await sql.fetch(_MISCOUNTS, **_binds(board), widths__width=list(WIDTHS))
    return [CountChange(*board, *row) for row in rows]


# Reading.

_THEIRS = select(scores).where(scores.c.player_id == _PLAYERS).cte().prefix_with("MATERIALIZED")
_THEIR_PLACES = select(*_THEIRS.c[Place._fields]).where(_is_of_board(_THEIRS))
_PLACES_OF = Precompiled(_THEIR_PLACES)
_PLACE = scores.c[Place._fields]
_PLACES = select(*_PLACE).where(_is_of_board(scores))
_DOWNWARDS = _PLACES.order_by(*(column.desc() for column in _PLACE))
_OWN = _THEIR_PLACES.cte("own")
_REACH = bindparam("reach", type_=Integer)
_START = tuple_(bindparam("score", type_=BigInteger), _PLAYER)
_NEIGHBOURS = (
    _PLACES.where(tuple_(*_PLACE) > tuple_(*_OWN.c)).order_by(*_PLACE).limit(_REACH).lateral(),
    _DOWNWARDS.where(tuple_(*_PLACE) < tuple_(*_OWN.c)).limit(_REACH).lateral(),
)
_STRETCHES = Precompiled(
    union_all(
        _DOWNWARDS.add_columns(true()).where(tuple_(*_PLACE) < _START).limit(_LIMIT),
        select(_OWN, false()),
        *(select(side, false()).join_from(_OWN, side, true()) for side in _NEIGHBOURS),
    )
)
_RANGES = Rows("ranges", width=Integer, first=BigInteger, last=BigInteger)
_IN_RANGE = select(func.sum(counts.c.players)).where(
    _is_of_board(counts),
    counts.c.width == _RANGES.c.width,
    counts.c.bucket.between(_RANGES.c.first, _RANGES.c.last),
)
_PLAYERS_IN = Precompiled(select(_RANGES.table, _IN_RANGE.label("players")))


async def places_of(sql: Sql, board: Board, player_ids: Iterable[str]) -> list[Place]:
    rows = await sql.fetch(_PLACES_OF, **_binds(board), players=list(player_ids))
    return [Place(*row) for row in rows]


async def page_and_around(sql: Sql, question: Question) -> tuple[list[Place], list[Place]]:
    """The page, and the player between its neighbours. Each is highest first."""
    rows = await sql.fetch(
        _STRETCHES,
        **_binds(question.board),
        score=question.after.score,
        player=question.after.player_id,
        limit=question.limit,
        players=[question.player_id],
        reach=question.neighbours,
    )
    page: list[Place] = []
    around: list[Place] = []
    for score, player_id, is_on_page in sorted(rows, reverse=True):
        (page if is_on_page else around).append(Place(score, player_id))
    return page, around


async def players_in(sql: Sql, board: Board, ranges: Iterable[Buckets]) -> dict[Buckets, int]:
    rows = await sql.fetch(_PLAYERS_IN, **_binds(board), **_RANGES.bind(ranges))
    return {Buckets(row.width, row.first, row.last): row.players or 0 for row in rows}
