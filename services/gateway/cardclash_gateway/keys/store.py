"""Keeps API keys."""

from datetime import datetime

from sqlalchemy import bindparam, func, insert, select, text, update

from cardclash_gateway.keys.model import ApiKey, Terms
from cardclash_gateway.tables import api_keys
from cardclash_runtime.database.connections import Connection, Row, Sql
from cardclash_runtime.ids import LAST_ID
from cardclash_runtime.paging import Page

_COLUMNS = (api_keys, func.now().label("now"))
_NOT_REVOKED = api_keys.c.revoked_at.is_(None)
_NAMED = api_keys.c.name == bindparam("key_name")

_BY_DIGEST = select(*_COLUMNS).where(api_keys.c.digest == bindparam("digest"))
_UNREVOKED = select(*_COLUMNS).where(_NOT_REVOKED)
_NEWEST_FIRST = select(*_COLUMNS).order_by(api_keys.c.id.desc())
_PAGE = _NEWEST_FIRST.where(api_keys.c.id < bindparam("before")).limit(bindparam("limit"))
_LAST_NAMED = _NEWEST_FIRST.where(_NAMED).limit(1)
_ADD = insert(api_keys).returning(*_COLUMNS)
_REVOKE = (
    update(api_keys).where(_NAMED, _NOT_REVOKED).values(revoked_at=func.now()).returning(*_COLUMNS)
)
# Readers pass it.
_LOCK = text("LOCK gateway.api_keys IN SHARE ROW EXCLUSIVE MODE")
_NOW = select(func.now())


def _key(row: Row) -> ApiKey:
    terms = Terms(row.name, frozenset(row.scopes), row.daily_coins, row.expires_at)
    return ApiKey(row.id, terms, row.created_at, row.revoked_at, row.now)


async def by_digest(sql: Sql, digest: bytes) -> ApiKey | None:
    row = await sql.fetch_one(_BY_DIGEST, digest=digest)
    return None if row is None else _key(row)


async def unrevoked(sql: Sql) -> dict[bytes, ApiKey]:
    """By digest."""
    return {bytes(row.digest): _key(row) for row in await sql.fetch(_UNREVOKED)}


async def newest(sql: Sql, page: Page) -> list[ApiKey]:
    rows = await sql.fetch(_PAGE, before=page.id or LAST_ID, limit=page.limit)
    return [_key(row) for row in rows]


async def lock(sql: Connection) -> datetime:
    """Keeps others from changing any key until the transaction ends. Returns the time."""
    await sql.execute(_LOCK)
    now: datetime = await sql.value(_NOW)
    return now


async def add(sql: Connection, key_id: str, digest: bytes, terms: Terms) -> ApiKey:
    [row] = await sql.fetch(
        _ADD,
        id=key_id,
        digest=digest,
        name=terms.name,
        scopes=sorted(terms.scopes),
        daily_coins=terms.daily_coins,
        expires_at=terms.expires_at,
    )
    return _key(row)


async def revoke(sql: Sql, name: str) -> ApiKey | None:
    """If every key of that name is revoked already, this returns the last."""
    row = await sql.fetch_one(_REVOKE, key_name=name)
    row = row or await sql.fetch_one(_LAST_NAMED, key_name=name)
    return None if row is None else _key(row)
