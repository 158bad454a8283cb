"""The guests that wait to be looked at, and their removal."""

from sqlalchemy import bindparam, delete, exists, select, true

from cardclash_gateway.tables import accounts, lapsed_guests, renames, sessions
from cardclash_runtime.database.connections import Sql
from cardclash_runtime.database.statements import ID

_PLAYER = bindparam("player", type_=ID)
_IS_OUT_OF_REACH = (
    accounts.c.id == _PLAYER,
    *(column.is_(None) for column in accounts.c["username", "subject", "suspended_at"]),
    accounts.c.role == "player",
    ~exists().where(sessions.c.account_id == _PLAYER),
)
_WAITING = (
    select(lapsed_guests.c.account_id)
    .where(lapsed_guests.c.account_id > bindparam("after", type_=ID))
    .order_by(lapsed_guests.c.account_id)
    .limit(100)
)
_OUT_OF_REACH = select(true()).where(*_IS_OUT_OF_REACH)
_DELETE_RENAMES = delete(renames).where(renames.c.player_id == _PLAYER)
_DELETE = delete(accounts).where(*_IS_OUT_OF_REACH).returning(true())
_DONE = delete(lapsed_guests).where(lapsed_guests.c.account_id == _PLAYER)


async def waiting_after(sql: Sql, after: str) -> list[str]:
    return [row.account_id for row in await sql.fetch(_WAITING, after=after)]


async def is_out_of_reach(sql: Sql, player_id: str) -> bool:
    """A guest with no log-in, whom staff have not suspended."""
    return bool(await sql.value(_OUT_OF_REACH, player=player_id))


async def delete_guest(sql: Sql, player_id: str) -> bool:
    if is_deleted := bool(await sql.value(_DELETE, player=player_id)):
        await sql.execute(_DELETE_RENAMES, player=player_id)
    return is_deleted


async def mark_done(sql: Sql, player_id: str) -> None:
    await sql.execute(_DONE, player=player_id)
