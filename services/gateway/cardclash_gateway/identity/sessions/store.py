"""Opens, extends and revokes sessions in the database."""

from datetime import timedelta
from typing import Any

from sqlalchemy import (
    Column,
    Interval,
    LargeBinary,
    Select,
    Text,
    bindparam,
    case,
    func,
    null,
    select,
    update,
)
from sqlalchemy.dialects.postgresql import insert

from cardclash_gateway.identity.model import Session
from cardclash_gateway.identity.store import ACCOUNT_COLUMNS, account_of
from cardclash_gateway.tables import accounts, sessions
from cardclash_runtime.database.connections import Sql
from cardclash_runtime.database.statements import ID, Precompiled
from cardclash_runtime.ids import FIRST_ID

# Gateways find any others at their next poll.
_MAX_REVOKED_RETURNED = 1000
_EXPIRY = func.now() + bindparam("life", type_=Interval)

# Under the account's lock, or a suspension or a new password would miss the new session.
_OPEN_SESSION = Precompiled(
    insert(sessions)
    .from_select(
        ["id", "account_id", "refresh_digest", "expires_at", "user_agent"],
        select(
            bindparam("session_id", type_=ID),
            accounts.c.id,
            bindparam("digest", type_=LargeBinary),
            _EXPIRY,
            bindparam("agent", type_=Text),
        )
        .where(
            accounts.c.id == bindparam("player_id"),
            accounts.c.suspended_at.is_(None),
            accounts.c.password_hash.is_not_distinct_from(bindparam("proven", type_=Text)),
        )
        .with_for_update(read=True),
    )
    .returning(sessions.c.id)
)
_EXTEND_SESSION = Precompiled(
    update(sessions)
    .where(
        sessions.c.refresh_digest == bindparam("digest"),
        sessions.c.expires_at > func.now(),
        sessions.c.account_id == accounts.c.id,
    )
    .values(
        expires_at=case((sessions.c.revoked_at.is_(None), _EXPIRY), else_=sessions.c.expires_at)
    )
    .returning(*ACCOUNT_COLUMNS, sessions.c.id.label("session_id"), sessions.c.revoked_at)
)
_REVOKED_WITHIN = Precompiled(
    select(sessions.c.id).where(
        sessions.c.revoked_at > func.now() - bindparam("period", type_=Interval)
    )
)


def _revoking_by(column: Column[Any]) -> Select[Any]:
    revoked = (
        update(sessions)
        .where(column == bindparam("key"), sessions.c.id != bindparam("but", FIRST_ID, ID))
        .values(revoked_at=func.coalesce(sessions.c.revoked_at, func.now()))
        .returning(sessions.c.id, sessions.c.account_id)
        .cte("revoked")
    )
    # Or repeating a guest's sign-in would undo its log-out.
    keys_dropped = (
        update(accounts)
        .where(accounts.c.id.in_(select(revoked.c.account_id)))
        .values(sign_in_key=null())
        .cte("keys_dropped")
    )
    newest = select(revoked.c.id).order_by(revoked.c.id.desc()).limit(_MAX_REVOKED_RETURNED)
    return newest.add_cte(keys_dropped)


_REVOKE_SESSION = _revoking_by(sessions.c.id)
_REVOKE_SESSIONS_OF = _revoking_by(sessions.c.account_id)


async def open_session(
    sql: Sql, session: Session, digest: bytes, life: timedelta, user_agent: str = ""
) -> bool:
    """False, and nothing is saved, if the account is suspended or has another password by now."""
    credentials = session.account.credentials
    opened = await sql.fetch(
        _OPEN_SESSION,
        session_id=session.id,
        player_id=session.account.id,
        digest=digest,
        life=life,
        agent=user_agent,
        proven=credentials and credentials.password_hash,
    )
    return bool(opened)


async def extend_session(sql: Sql, digest: bytes, life: timedelta) -> Session | None:
    """None if it is unknown or has expired. A revoked one is returned, but not extended."""
    if (row := await sql.fetch_one(_EXTEND_SESSION, digest=digest, life=life)) is None:
        return None
    return Session(row.session_id, account_of(row), is_revoked=row.revoked_at is not None)


async def revoke_session(sql: Sql, session_id: str) -> list[str]:
    return [row.id for row in await sql.fetch(_REVOKE_SESSION, key=session_id)]


async def revoke_sessions_of(sql: Sql, player_id: str, but: str = FIRST_ID) -> list[str]:
    """Returns the ids of the newest."""
    return [row.id for row in await sql.fetch(_REVOKE_SESSIONS_OF, key=player_id, but=but)]


async def revoked_within(sql: Sql, period: timedelta) -> list[str]:
    return [row.id for row in await sql.fetch(_REVOKED_WITHIN, period=period)]
