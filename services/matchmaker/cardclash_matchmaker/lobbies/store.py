"""Lobbies, the requests that entered them, invitations, and who can be asked for no rematch."""

from dataclasses import dataclass
from datetime import timedelta

from sqlalchemy import (
    Float,
    Interval,
    LargeBinary,
    any_,
    bindparam,
    delete,
    exists,
    func,
    select,
    true,
    union_all,
    update,
)
from sqlalchemy.dialects.postgresql import insert

from cardclash_matchmaker.activities.model import Entrant
from cardclash_matchmaker.activities.store import (
    IS_PRESENT,
    IS_WAITING,
    ONE,
    PLAYER_ID,
    PLAYER_IDS,
    beginning,
    new_activities,
    new_activity,
    purging,
)
from cardclash_matchmaker.lobbies.messages import as_stored, from_message
from cardclash_matchmaker.lobbies.model import Invited, Lobby
from cardclash_matchmaker.tables import (
    activities,
    invitations,
    lobbies,
    lobby_requests,
    rematch_bars,
)
from cardclash_proto.v1 import lobby_pb2
from cardclash_runtime.database.connections import Row, Sql
from cardclash_runtime.database.statements import ID, Precompiled

_MAX_INVITATIONS = 20

_LOBBY_ID = bindparam("the_lobby", type_=ID)
_IS_OVERDUE = lobbies.c.expires_at <= func.now()

LOBBY = (lobbies.c.lobby, lobbies.c.rematch_of, _IS_OVERDUE.label("is_overdue"))


@dataclass(frozen=True)
class EarlierEntry:
    request_digest: int
    lobby: Lobby


def lobby_of(row: Row) -> Lobby:
    return from_message(lobby_pb2.Lobby.FromString(row.lobby), row.rematch_of, row.is_overdue)


_LOCKING = select(*LOBBY).with_for_update()
_LOCK = _LOCKING.where(lobbies.c.id == _LOBBY_ID)
_LOCK_BY_CODE = _LOCKING.where(lobbies.c.code == bindparam("code"))
_FOUND_AT = func.pg_catalog.position(lobbies.c.lobby, bindparam("id_bytes", type_=LargeBinary))
_LOCK_NAMING = _LOCKING.where(_FOUND_AT > 0)


async def lock(sql: Sql, lobby_id: str) -> Lobby | None:
    row = await sql.fetch_one(_LOCK, the_lobby=lobby_id)
    return lobby_of(row) if row else None


async def lock_by_code(sql: Sql, code: str) -> Lobby | None:
    row = await sql.fetch_one(_LOCK_BY_CODE, code=code)
    return lobby_of(row) if row else None


async def lock_all_naming(sql: Sql, player_id: str) -> list[Lobby]:
    return list(map(lobby_of, await sql.fetch(_LOCK_NAMING, id_bytes=player_id.encode())))


_INVITATIONS_OF = select(invitations.c.lobby_id).where(invitations.c.player_id == any_(PLAYER_IDS))
_REMATCHES = lobbies.alias("rematches")
_CONCERNED = union_all(
    select(activities.c.lobby_id).where(activities.c.player_id == any_(PLAYER_IDS)),
    _INVITATIONS_OF.where(invitations.c.pending),
    _INVITATIONS_OF.join(_REMATCHES).where(
        _REMATCHES.c.is_open, _REMATCHES.c.rematch_of.is_not(None)
    ),
)
_LOCK_CONCERNING = _LOCKING.where(
    lobbies.c.is_open, lobbies.c.id == any_(func.array(_CONCERNED.scalar_subquery()))
).order_by(lobbies.c.id)


async def lock_open_concerning(sql: Sql, player_ids: list[str]) -> list[Lobby]:
    """Those that seat or invite one of these players, and the rematches that ever asked one."""
    return list(map(lobby_of, await sql.fetch(_LOCK_CONCERNING, players=player_ids)))


_REMATCH_CODE = select(lobbies.c.code).where(
    lobbies.c.rematch_of == bindparam("match"), lobbies.c.is_open
)


async def code_of_open_rematch(sql: Sql, match_id: str) -> str | None:
    row = await sql.fetch_one(_REMATCH_CODE, match=match_id)
    return row.code if row else None


_GATHERED = (
    select(activities.c.lobby_id)
    .where(IS_WAITING)
    .group_by(activities.c.lobby_id)
    .having(func.count() > ONE, func.bool_and(IS_PRESENT))
)
_OVERDUE_OR_GATHERED = Precompiled(
    select(*LOBBY)
    .where(lobbies.c.is_open, _IS_OVERDUE | lobbies.c.id.in_(_GATHERED))
    .order_by(lobbies.c.id)
)


async def overdue_or_gathered(sql: Sql) -> list[Lobby]:
    """The open lobbies that are past their time, or have several members and all connected."""
    return list(map(lobby_of, await sql.fetch(_OVERDUE_OR_GATHERED)))


_OPEN = select(*LOBBY).where(lobbies.c.is_open)


async def all_open(sql: Sql) -> list[Lobby]:
    return list(map(lobby_of, await sql.fetch(_OPEN)))


_ADD = insert(lobbies).values(expires_at=func.now() + bindparam("life", type_=Interval))
_SAVE = update(lobbies).where(lobbies.c.id == _LOBBY_ID)


async def add(sql: Sql, lobby: Lobby, life_s: float) -> None:
    """Raises UniqueViolation if its code is taken, or its match has an open rematch."""
    await sql.execute(
        _ADD,
        id=lobby.id,
        code=lobby.code,
        is_open=lobby.is_open,
        life=timedelta(seconds=life_s),
        rematch_of=lobby.rematch_of,
        lobby=as_stored(lobby),
    )


async def save(sql: Sql, lobby: Lobby) -> None:
    await sql.execute(_SAVE, the_lobby=lobby.id, lobby=as_stored(lobby), is_open=lobby.is_open)


_NEW = new_activities()
_OCCUPY = Precompiled(beginning(_NEW, activities.c.lobby_id).returning(activities.c.player_id))
_FREE = delete(activities).where(
    activities.c.player_id == any_(PLAYER_IDS), activities.c.lobby_id == _LOBBY_ID
)


async def occupy(sql: Sql, lobby_id: str, entrant: Entrant, connected: bool) -> bool:
    """Make the lobby this player's activity, unless it has one."""
    return bool(await sql.fetch(_OCCUPY, **_NEW.bind([new_activity(lobby_id, entrant, connected)])))


async def free(sql: Sql, lobby_id: str, player_ids: list[str]) -> None:
    await sql.execute(_FREE, the_lobby=lobby_id, players=player_ids)


_ADD_REQUEST = insert(lobby_requests)
_EARLIER = (
    select(lobby_requests.c.request_digest, *LOBBY)
    .join_from(lobby_requests, lobbies)
    .where(lobby_requests.c.player_id == PLAYER_ID)
    .where(lobby_requests.c.request_id == bindparam("request"))
)


async def add_entry(sql: Sql, lobby_id: str, player_id: str, request_id: str, digest: int) -> None:
    await sql.execute(
        _ADD_REQUEST,
        player_id=player_id,
        request_id=request_id,
        request_digest=digest,
        lobby_id=lobby_id,
    )


async def earlier_entry(sql: Sql, player_id: str, request_id: str) -> EarlierEntry | None:
    row = await sql.fetch_one(_EARLIER, player=player_id, request=request_id)
    return EarlierEntry(row.request_digest, lobby_of(row)) if row else None


_INVITE = insert(invitations).on_conflict_do_update(
    constraint=invitations.primary_key,
    set_={"pending": true(), "times": invitations.c.times + ONE, "sent_at": func.now()},
)
_IS_PENDING = (invitations.c.lobby_id == _LOBBY_ID) & invitations.c.pending
_INVITED = select(
    *invitations.c["player_id", "pending", "times"],
    func.extract("epoch", func.now() - invitations.c.sent_at).cast(Float).label("ago_s"),
).where(invitations.c.lobby_id == _LOBBY_ID)
_END_INVITATIONS = (
    update(invitations)
    .where(_IS_PENDING, invitations.c.player_id == any_(PLAYER_IDS))
    .values(pending=False)
    .returning(invitations.c.player_id)
)
_INVITING = Precompiled(
    select(*LOBBY)
    .join_from(invitations, lobbies)
    .where(invitations.c.player_id == PLAYER_ID, invitations.c.pending)
    .order_by(invitations.c.lobby_id.desc())
    .limit(_MAX_INVITATIONS)
)


async def add_invitation(sql: Sql, lobby_id: str, player_id: str) -> None:
    await sql.execute(_INVITE, lobby_id=lobby_id, player_id=player_id)


async def invitations_to(sql: Sql, lobby_id: str) -> dict[str, Invited]:
    """By the invited player's id."""
    rows = await sql.fetch(_INVITED, the_lobby=lobby_id)
    return {row.player_id: Invited(row.pending, row.times, row.ago_s) for row in rows}


async def end_invitations(sql: Sql, lobby_id: str, player_ids: list[str]) -> list[str]:
    """Returns the players whose invitations were still pending."""
    rows = await sql.fetch(_END_INVITATIONS, the_lobby=lobby_id, players=player_ids)
    return [row.player_id for row in rows]


async def inviting(sql: Sql, player_id: str) -> list[Lobby]:
    """The newest first."""
    return list(map(lobby_of, await sql.fetch(_INVITING, player=player_id)))


_NEW_BAR = insert(rematch_bars)
_BAR = _NEW_BAR.on_conflict_do_update(
    constraint=rematch_bars.primary_key,
    set_={"before_match_id": _NEW_BAR.excluded.before_match_id},
)
_IS_BARRED = select(
    exists().where(
        rematch_bars.c.player_id == any_(PLAYER_IDS),
        rematch_bars.c.before_match_id > bindparam("match", type_=ID),
    )
)
_PURGE_BARS = delete(rematch_bars).where(
    rematch_bars.c.before_match_id < bindparam("before", type_=ID)
)


async def bar_rematches(sql: Sql, player_id: str, before_match_id: str) -> None:
    """Of the player's matches with lower ids. Ids sort by time."""
    await sql.execute(_BAR, player_id=player_id, before_match_id=before_match_id)


async def is_rematch_barred(sql: Sql, match_id: str, player_ids: list[str]) -> bool:
    return bool(await sql.value(_IS_BARRED, match=match_id, players=player_ids))


async def purge_bars(sql: Sql, before_id: str) -> None:
    await sql.execute(_PURGE_BARS, before=before_id)


_PURGE = purging(lobbies, activities.c.lobby_id).returning(true())


async def purge(sql: Sql, before_id: str) -> int:
    return len(await sql.fetch(_PURGE, before=before_id))
