"""Saves passwords and reset codes, and lists log-ins."""

from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import bindparam, delete, func, select, update
from sqlalchemy.dialects.postgresql import insert

from cardclash_gateway.identity.model import Account, Role, no_such_player
from cardclash_gateway.identity.store import ACCOUNT_COLUMNS, account_of
from cardclash_gateway.own_account.model import RESET_CODE_LIFE, ResetCode
from cardclash_gateway.tables import accounts, reset_codes, sessions
from cardclash_runtime.database.connections import Database, Sql
from cardclash_runtime.ids import LAST_ID
from cardclash_runtime.paging import Page
from cardclash_runtime.service.personal import PLAYER

_LOCK = select(*ACCOUNT_COLUMNS).where(accounts.c.id == PLAYER).with_for_update()
# Sets the columns that it is given.
_SAVE = update(accounts).where(accounts.c.id == PLAYER)


async def _lock(sql: Sql, player_id: str) -> Account:
    if (row := await sql.fetch_one(_LOCK, player=player_id)) is None:
        raise no_such_player()
    return account_of(row)


# Passwords

_ISSUED = {
    "digest": bindparam("new_digest"),
    "role": bindparam("its_role"),
    "expires_at": func.now() + RESET_CODE_LIFE,
}
_SAVE_CODE = (
    insert(reset_codes)
    .values(player_id=PLAYER, **_ISSUED)
    .on_conflict_do_update(index_elements=[reset_codes.c.player_id], set_=_ISSUED)
    .returning(reset_codes.c.expires_at)
)
_CODE = select(reset_codes).where(
    reset_codes.c.player_id == PLAYER, reset_codes.c.expires_at > func.now()
)
_DROP_CODE = delete(reset_codes).where(reset_codes.c.player_id == PLAYER)


async def save_code(sql: Sql, player_id: str, code: ResetCode) -> datetime:
    """Gives its expiry."""
    expiry: datetime = await sql.value(
        _SAVE_CODE, player=player_id, new_digest=code.digest, its_role=code.role.value
    )
    return expiry


async def code_of(sql: Sql, player_id: str) -> ResetCode | None:
    row = await sql.fetch_one(_CODE, player=player_id)
    return ResetCode(row.digest, Role(row.role)) if row else None


async def set_password(db: Database, proven: Account, password_hash: str) -> bool:
    """It uses up any code. False if the password or the role is no longer that of `proven`."""
    async with db.transaction() as sql:
        latest = await _lock(sql, proven.id)
        if (latest.credentials, latest.role) != (proven.credentials, proven.role):
            return False
        await sql.execute(_SAVE, player=proven.id, password_hash=password_hash)
        await sql.execute(_DROP_CODE, player=proven.id)
    return True


# Log-ins


@dataclass(frozen=True, slots=True)
class LogIn:
    id: str
    user_agent: str
    expires_at: datetime


_LOG_INS = (
    select(*sessions.c["id", "user_agent", "expires_at"])
    .where(
        sessions.c.account_id == PLAYER,
        sessions.c.id < bindparam("before"),
        sessions.c.revoked_at.is_(None),
        sessions.c.expires_at > func.now(),
    )
    .order_by(sessions.c.id.desc())
    .limit(bindparam("limit"))
)
_OWNER = select(sessions.c.account_id).where(sessions.c.id == bindparam("session_id"))


async def log_ins(sql: Sql, player_id: str, page: Page) -> list[LogIn]:
    rows = await sql.fetch(_LOG_INS, player=player_id, before=page.id or LAST_ID, limit=page.limit)
    return [LogIn(*row) for row in rows]


async def owner_of(sql: Sql, session_id: str) -> str | None:
    owner: str | None = await sql.value(_OWNER, session_id=session_id)
    return owner
