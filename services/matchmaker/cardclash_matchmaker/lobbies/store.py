"""Lobbies, the requests that entered them, and invitations."""

from dataclasses import dataclass
from datetime import timedelta

from sqlalchemy import (
    Interval,
    LargeBinary,
    any_,
    bindparam,
    delete,
    func,
    select,
    true,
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
from cardclash_matchmaker.lobbies.messages import as_message, from_message
from cardclash_matchmaker.lobbies.model import Lobby
from cardclash_matchmaker.tables import activities, invitations, lobbies, lobby_requests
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
    select(*LOBBY).where(lobbies.c.is_open, _IS_OVERDUE | lobbies.c.id.in_(_GATHERED))
)


async def overdue_or_gathered(sql: Sql) -> list[Lobby]:
    """The open lobbies that are past their time, or have several members and all connected."""
    return list(map(lobby_of, await sql.fetch(_OVERDUE_OR_GATHERED)))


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
        lobby=as_message(lobby).SerializeToString(),
    )


async def save(sql: Sql, lobby: Lobby) -> None:
    body = as_message(lobby).SerializeToString()
    await sql.execute(_SAVE, the_lobby=lobby.id, lobby=body, is_open=lobby.is_open)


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


_INVITE = insert(invitations).on_conflict_do_nothing().returning(invitations.c.player_id)
_IS_PENDING = (invitations.c.lobby_id == _LOBBY_ID) & invitations.c.pending
_INVITED = select(invitations.c.player_id).where(_IS_PENDING)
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


async def add_invitation(sql: Sql, lobby_id: str, player_id: str) -> bool:
    """Only once for each player and lobby, whatever became of the first."""
    return bool(await sql.fetch(_INVITE, lobby_id=lobby_id, player_id=player_id))


async def invited_to(sql: Sql, lobby_id: str) -> list[str]:
    return [row.player_id for row in await sql.fetch(_INVITED, the_lobby=lobby_id)]


async def end_invitations(sql: Sql, lobby_id: str, player_ids: list[str]) -> list[str]:
    """Returns the players whose invitations were still pending."""
    rows = await sql.fetch(_END_INVITATIONS, the_lobby=lobby_id, players=player_ids)
    return [row.player_id for row in rows]


async def inviting(sql: Sql, player_id: str) -> list[Lobby]:
    """The newest first."""
    return list(map(lobby_of, await sql.fetch(_INVITING, player=player_id)))


_PURGE = purging(lobbies, activities.c.lobby_id).returning(true())


async def purge(sql: Sql, before_id: str) -> int:
    return len(await sql.fetch(_PURGE, before=before_id))
