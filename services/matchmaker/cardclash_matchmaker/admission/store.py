"""Players' standing and early exits, operators' pauses, and the load."""

from datetime import timedelta

from sqlalchemy import (
    BigInteger,
    Interval,
    SmallInteger,
    bindparam,
    case,
    delete,
    func,
    insert,
    select,
    true,
)

from cardclash_matchmaker.activities.store import (
    ACTIVITY,
    IS_WAITING,
    ONE,
    PLAYER_ID,
    PLAYER_IDS,
    activity_of,
)
from cardclash_matchmaker.admission.model import EXIT_COUNTS_S, Load, Pause, Standing
from cardclash_matchmaker.brackets.entries.store import is_in_play
from cardclash_matchmaker.brackets.store import ANY_IS_DUE
from cardclash_matchmaker.tables import activities, early_exits, pairings, pauses
from cardclash_runtime.database.connections import Row, Sql
from cardclash_runtime.database.statements import Precompiled
from cardclash_runtime.ids import unix_ms

_ASKED = func.unnest(PLAYER_IDS).table_valued("id").render_derived(name="asked")
# The limit keeps the planner to the index, however small the table was when it was last analysed.
_ACTIVITY = select(*ACTIVITY).where(activities.c.player_id == _ASKED.c.id).limit(ONE).lateral()
_COOLDOWN = (
    select(func.max(early_exits.c.cooldown_ends_at).label("ends_at"))
    .where(early_exits.c.player_id == _ASKED.c.id, early_exits.c.cooldown_ends_at > func.now())
    .lateral()
)
_STANDINGS = Precompiled(
    select(
        _ASKED.c.id,
        _ACTIVITY,
        _COOLDOWN.c.ends_at,
        (_COOLDOWN.c.ends_at - func.now()).label("cooldown_left"),
        is_in_play(_ASKED.c.id).label("is_in_tournament"),
    ).select_from(_ASKED.outerjoin(_ACTIVITY, true()).join(_COOLDOWN, true()))
)


async def standings(sql: Sql, player_ids: list[str]) -> dict[str, Standing]:
    return {row.id: _standing_of(row) for row in await sql.fetch(_STANDINGS, players=player_ids)}


def _standing_of(row: Row) -> Standing:
    activity = activity_of(row) if row.player_id else None
    if row.ends_at is None:
        return Standing(activity, is_in_tournament=row.is_in_tournament)
    left_s = row.cooldown_left.total_seconds()
    return Standing(activity, left_s, unix_ms(row.ends_at), row.is_in_tournament)


_IS_RECENT = early_exits.c.at > func.now() - timedelta(seconds=EXIT_COUNTS_S)
_RECENT_EXITS = select(func.count()).where(early_exits.c.player_id == PLAYER_ID, _IS_RECENT)
_ADD_EXIT = insert(early_exits).values(
    player_id=PLAYER_ID, cooldown_ends_at=func.now() + bindparam("cooldown", type_=Interval)
)
_PURGE_EXITS = delete(early_exits).where(~_IS_RECENT)


async def recent_exits(sql: Sql, player_id: str) -> int:
    return int(await sql.value(_RECENT_EXITS, player=player_id))


async def add_exit(sql: Sql, player_id: str, cooldown_s: float) -> None:
    await sql.execute(_ADD_EXIT, player=player_id, cooldown=timedelta(seconds=cooldown_s))


async def purge_exits(sql: Sql) -> None:
    await sql.execute(_PURGE_EXITS)


_PAUSES = Precompiled(select(pauses))
_ADD_PAUSE = insert(pauses)
_LIFT_PAUSE = delete(pauses).where(
    pauses.c.game.is_not_distinct_from(bindparam("game", type_=SmallInteger)),
    pauses.c.fee.is_not_distinct_from(bindparam("fee", type_=BigInteger)),
)


async def pauses_in_force(sql: Sql) -> list[Pause]:
    return [Pause(row.game, row.fee) for row in await sql.fetch(_PAUSES)]


async def add_pause(sql: Sql, pause: Pause) -> None:
    await sql.execute(_ADD_PAUSE, game=pause.game, fee=pause.fee)


async def lift_pause(sql: Sql, pause: Pause) -> None:
    await sql.execute(_LIFT_PAUSE, game=pause.game, fee=pause.fee)


_PAUSED = select(
    func.array_agg(pauses.c.game).label("paused_games"),
    func.array_agg(pauses.c.fee).label("paused_fees"),
).subquery()
_COUNTED = bindparam("counted", type_=BigInteger)
_LOAD = (
    select(
        func.count(activities.c.ticket_id).label("queued"),
        func.count(activities.c.lobby_id).label("in_lobbies"),
        case(
            (_COUNTED.is_(None), select(func.count()).select_from(pairings).scalar_subquery()),
            else_=_COUNTED,
        ).label("matches"),
        ANY_IS_DUE.label("tournaments_are_due"),
    )
    .where(IS_WAITING)
    .subquery()
)
_LOAD_AND_PAUSES = Precompiled(select(_LOAD, _PAUSED).select_from(_LOAD.join(_PAUSED, true())))


async def load_and_pauses(sql: Sql, matches: int | None) -> tuple[Load, list[Pause]]:
    """The matches are counted only if no number is given for them."""
    [row] = await sql.fetch(_LOAD_AND_PAUSES, counted=matches)
    in_force = list(map(Pause, row.paused_games or (), row.paused_fees or ()))
    return Load(row.queued, row.in_lobbies, row.matches, row.tournaments_are_due), in_force
