"""Reads tournaments' pools for staff."""

from dataclasses import asdict

from sqlalchemy import BigInteger, bindparam, func, literal_column, select, true

from cardclash_runtime.database.connections import Sql
from cardclash_runtime.database.statements import ID
from cardclash_wallet.ledger.audit.store import Page, PotEntry, PotHistory
from cardclash_wallet.ledger.model import TransferKind
from cardclash_wallet.tables import entries, open_pools, pool_closes, pool_transfers

TRANSFERS_PER_PAGE = 1000

_pool_id = bindparam("pool_id", type_=ID)
_STATE = select(
    select(true()).where(open_pools.c.pool_id == _pool_id).scalar_subquery().label("is_open"),
    select(pool_closes.c.head)
    .where(pool_closes.c.pool_id == _pool_id)
    .scalar_subquery()
    .label("head"),
)
_transfers = (
    select(pool_transfers.c.transfer_id)
    .where(pool_transfers.c.pool_id == _pool_id, pool_transfers.c.transfer_id > bindparam("after"))
    .order_by(pool_transfers.c.transfer_id)
    .limit(bindparam("limit", type_=BigInteger))
    .subquery("transfers")
)
_entry = (
    select(*entries.c["kind", "account", "amount", "at"])
    .where(entries.c.transfer_id == _transfers.c.transfer_id)
    .offset(literal_column("0"))
    .lateral("entry")
)
_ENTRIES = (
    select(_transfers.c.transfer_id, _entry)
    .outerjoin_from(_transfers, _entry, true())
    .order_by(_transfers.c.transfer_id, _entry.c.amount, _entry.c.account)
)


async def history(sql: Sql, pool_id: str, after: int) -> tuple[PotHistory, int | None]:
    """A page of a pool's transfers, and the last one's id if more may follow."""
    # The state first: a pool that is closed in it has all of its entries in what is read next.
    [state] = await sql.fetch(_STATE, pool_id=pool_id)
    rows = await sql.fetch(_ENTRIES, pool_id=pool_id, after=after, limit=TRANSFERS_PER_PAGE)
    found = tuple(
        PotEntry(row.transfer_id, TransferKind(row.kind), row.account, row.amount, row.at)
        for row in rows
        if row.kind
    )
    is_full = len({row.transfer_id for row in rows}) == TRANSFERS_PER_PAGE
    last = rows[-1].transfer_id if is_full else None
    return PotHistory(bool(state.is_open), state.head, found), last


_named = (
    select(pool_transfers.c.pool_id, func.max(entries.c.at).label("last_at"))
    .join_from(pool_transfers, entries, entries.c.transfer_id == pool_transfers.c.transfer_id)
    .where(
        pool_transfers.c.transfer_id > bindparam("after"),
        pool_transfers.c.transfer_id <= bindparam("through"),
        entries.c.transfer_id > bindparam("after"),
        entries.c.transfer_id <= bindparam("through"),
        entries.c.at < bindparam("period_end"),
    )
    .group_by(pool_transfers.c.pool_id)
    .subquery("named")
)
_closed_before = select(true()).where(
    pool_closes.c.pool_id == _named.c.pool_id, pool_closes.c.at < bindparam("period_start")
)
_IDS = select(_named.c.pool_id).where(
    (_named.c.last_at >= bindparam("period_start")) | ~_closed_before.exists()
)


async def ids(sql: Sql, page: Page) -> list[str]:
    """The pools that moved coins in the period, or were open as it began."""
    return [row.pool_id for row in await sql.fetch(_IDS, **asdict(page))]
