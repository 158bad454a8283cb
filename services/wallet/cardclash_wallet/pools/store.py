"""Keeps the answers to pools and entries, and each pool's close, under ids that make them final."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import timedelta

from sqlalchemy import (
    BigInteger,
    Date,
    Interval,
    LargeBinary,
    Text,
    any_,
    bindparam,
    delete,
    func,
    insert,
    literal_column,
    select,
)

from cardclash_runtime.database.connections import Connection, Row, Sql
from cardclash_runtime.database.statements import ID, array
from cardclash_wallet.accounts.model import Refusal
from cardclash_wallet.ledger.model import Books
from cardclash_wallet.ledger.store import SAVED, Save
from cardclash_wallet.pools.model import Close, Entry, Pool
from cardclash_wallet.tables import (
    held_entries,
    open_pools,
    pool_closes,
    pool_entries,
    pool_transfers,
    pools,
)

_POOL_ID = bindparam("pool", type_=ID)
_POOL_LOCKS = 0x706F6F6C  # "pool"
# Not a row's lock, since a close may come before its pool has a row.
_LOCK = select(
    func.pg_advisory_xact_lock(
        literal_column(str(_POOL_LOCKS)), func.hashtext(bindparam("pool", type_=Text))
    )
)
_POOL = (
    select(pools, *pool_closes.c["entrants", "prizes", "head"])
    .outerjoin_from(pools, pool_closes)
    .where(pools.c.pool_id == _POOL_ID)
)


async def lock(sql: Connection, pool_id: str) -> Pool | None:
    """Holds the id until the transaction ends. Take it before the lock of any account."""
    await sql.execute(_LOCK, pool=pool_id)
    row = await sql.fetch_one(_POOL, pool=pool_id)
    if row is None:
        return None
    close = None
    if row.head is not None:
        close = Close(dict(zip(row.entrants, row.prizes, strict=True)), row.head)
    return Pool(pool_id, row.fee, row.house_coins, _refusal(row), close)


def _refusal(row: Row) -> Refusal | None:
    return Refusal(row.refusal, row.cause) if row.refusal else None


def _refusal_columns(refusal: Refusal | None) -> dict[str, str | None]:
    reason, cause = (refusal.reason, refusal.message) if refusal else (None, None)
    return {"refusal": reason, "cause": cause}


_ENTRIES = select(
    pool_entries,
    pool_entries.c.at.cast(Date).label("day"),
    held_entries.c.entry_id.is_not(None).label("is_held"),
).outerjoin_from(pool_entries, held_entries)
_ENTRY = _ENTRIES.where(pool_entries.c.entry_id == bindparam("entry"))
_HELD = _ENTRIES.where(held_entries.c.pool_id == _POOL_ID)
_HELD_FOR = _HELD.where(held_entries.c.account == bindparam("name"))


def _entry(row: Row) -> Entry:
    return Entry(row.entry_id, row.pool_id, row.account, _refusal(row), row.is_held, row.day)


async def find_entry(sql: Sql, entry_id: str) -> Entry | None:
    row = await sql.fetch_one(_ENTRY, entry=entry_id)
    return None if row is None else _entry(row)


async def held_in(sql: Sql, pool_id: str) -> list[Entry]:
    return list(map(_entry, await sql.fetch(_HELD, pool=pool_id)))


async def holds_entry_of(sql: Sql, pool_id: str, name: str) -> bool:
    return bool(await sql.fetch(_HELD_FOR, pool=pool_id, name=name))


_save_transfers = Save(
    insert(pool_transfers)
    .from_select(
        ["transfer_id", "pool_id", "head"],
        select(SAVED.c.id, _POOL_ID, bindparam("record_head", type_=LargeBinary)),
    )
    .cte("pooled")
)


async def save_books(sql: Connection, books: Books, pool_id: str, head: bytes = b"") -> None:
    if books.transfers:
        await _save_transfers(sql, books, pool=pool_id, record_head=head or None)


_ADD_POOL = insert(pools)
_OPEN = insert(open_pools)


async def add_pool(sql: Connection, pool: Pool) -> None:
    terms = {"fee": pool.fee, "house_coins": pool.house_coins}
    await sql.execute(_ADD_POOL, pool_id=pool.id, **terms, **_refusal_columns(pool.refusal))
    if pool.is_open:
        await sql.execute(_OPEN, pool_id=pool.id)


# The transaction's time, which also gave the account its day. The default is later.
_ADD_ENTRY = insert(pool_entries).values(at=func.now())
_HOLD = insert(held_entries)
_RELEASE = delete(held_entries).where(held_entries.c.entry_id == bindparam("entry"))


async def add_entry(sql: Connection, entry: Entry) -> None:
    """Raises UniqueViolation if another pool has just taken the id."""
    keys = {"entry_id": entry.id, "pool_id": entry.pool_id, "account": entry.account}
    await sql.execute(_ADD_ENTRY, **keys, **_refusal_columns(entry.refusal))
    if entry.is_held:
        await sql.execute(_HOLD, **keys)


async def release(sql: Connection, entry: Entry) -> None:
    await sql.execute(_RELEASE, entry=entry.id)


_CLOSE = (
    insert(pool_closes)
    .values(
        pool_id=_POOL_ID,
        entrants=array("names", Text),
        prizes=array("coins", BigInteger),
        head=bindparam("record_head"),
    )
    .add_cte(
        delete(held_entries).where(held_entries.c.pool_id == _POOL_ID).cte("released"),
        delete(open_pools).where(open_pools.c.pool_id == _POOL_ID).cte("closed"),
    )
)


async def add_close(sql: Connection, pool_id: str, close: Close) -> None:
    names = sorted(close.prizes)
    coins = [close.prizes[name] for name in names]
    await sql.execute(_CLOSE, pool=pool_id, names=names, coins=coins, record_head=close.head)


_LONG_AGO = func.now() - bindparam("age", type_=Interval)
_OPEN_LONGER_THAN = select(open_pools.c.pool_id).where(open_pools.c.at <= _LONG_AGO)
_HELD_LONGER_THAN = _ENTRIES.where(
    held_entries.c.pool_id == any_(array("pools", ID)), pool_entries.c.at <= _LONG_AGO
)


async def open_longer_than(sql: Sql, age_s: float) -> list[str]:
    return [row.pool_id for row in await sql.fetch(_OPEN_LONGER_THAN, age=timedelta(seconds=age_s))]


async def held_longer_than(sql: Sql, pool_ids: Iterable[str], age_s: float) -> list[Entry]:
    rows = await sql.fetch(_HELD_LONGER_THAN, pools=list(pool_ids), age=timedelta(seconds=age_s))
    return list(map(_entry, rows))


@dataclass(frozen=True, slots=True)
class Totals:
    open_pools: int
    coins: int


_entered = select(func.count()).where(held_entries.c.pool_id == pools.c.pool_id).scalar_subquery()
_TOTALS = select(
    func.count().label("pools"),
    func.sum(pools.c.house_coins + pools.c.fee * _entered).cast(BigInteger).label("coins"),
).join_from(open_pools, pools)


async def totals(sql: Sql) -> Totals:
    [row] = await sql.fetch(_TOTALS)
    return Totals(row.pools, row.coins or 0)
