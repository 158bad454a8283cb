"""Reads the ledger for staff. No statement reads more than a page of its entries."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from datetime import datetime
from itertools import groupby
from operator import attrgetter

from sqlalchemy import (
    BigInteger,
    DateTime,
    Text,
    bindparam,
    case,
    func,
    literal_column,
    or_,
    select,
    text,
    true,
)

from cardclash_runtime.database.connections import Row, Sql
from cardclash_runtime.database.statements import ID, Rows
from cardclash_wallet.ledger.model import TransferKind
from cardclash_wallet.tables import accounts, entries, filled_orders, open_pots, settlements

ACCOUNTS_PER_PAGE = 2000
_ENTRIES_PER_PAGE = 10_000
_MAX_FLAWS = 2000  # more would not fit in a message

# As a bind, a limit would leave the planner to guess how much of the table is read.
_ONE = literal_column("1", BigInteger)


@dataclass(frozen=True, slots=True)
class PotEntry:
    transfer_id: int
    kind: TransferKind
    account: str
    amount: int
    at: datetime


@dataclass(frozen=True, slots=True)
class PotHistory:
    is_open: bool
    head: bytes | None  # of the log that settled it
    entries: tuple[PotEntry, ...]

    @property
    def is_adjusted(self) -> bool:
        return any(entry.kind is TransferKind.ADJUSTMENT for entry in self.entries)


_ASKED = Rows("asked", id=ID)
# OFFSET 0 holds the planner to an index look-up for each, whatever its statistics say.
_entry = (
    select(*entries.c["transfer_id", "kind", "account", "amount", "at"])
    .where(entries.c.match_id == _ASKED.c.id)
    .offset(literal_column("0"))
    .lateral("entry")
)
_head = select(settlements.c.head).where(settlements.c.match_id == _ASKED.c.id)
_open = select(true()).where(open_pots.c.match_id == _ASKED.c.id)
_POTS = (
    select(
        _ASKED.c.id,
        _open.scalar_subquery().label("is_open"),
        _head.scalar_subquery().label("head"),
        _entry,
    )
    .outerjoin_from(_ASKED.table, _entry, true())
    .order_by(_ASKED.c.id, _entry.c.transfer_id, _entry.c.amount, _entry.c.account)
)


async def pot_histories(sql: Sql, match_ids: Iterable[str]) -> dict[str, PotHistory]:
    """Of those matches that have left any trace of a pot."""
    rows = await sql.fetch(_POTS, **_ASKED.bind((match_id,) for match_id in set(match_ids)))
    pots = {match_id: _history(list(own)) for match_id, own in groupby(rows, attrgetter("id"))}
    return {match_id: pot for match_id, pot in pots.items() if pot != PotHistory(False, None, ())}


def _history(rows: list[Row]) -> PotHistory:
    entered = (
        PotEntry(row.transfer_id, TransferKind(row.kind), row.account, row.amount, row.at)
        for row in rows
        if row.transfer_id is not None
    )
    return PotHistory(bool(rows[0].is_open), rows[0].head, tuple(entered))


_NOW = select(func.statement_timestamp())
# Whoever moves coins holds this lock from before its entries get their time until it commits.
_WRITERS = text("""
    SELECT virtualtransaction FROM pg_locks
    WHERE relation = 'wallet.accounts'::regclass AND mode = 'RowShareLock'
        AND database = (SELECT oid FROM pg_database WHERE datname = current_database())""")


async def now(sql: Sql) -> datetime:
    moment: datetime = await sql.value(_NOW)
    return moment


async def writers(sql: Sql) -> set[str]:
    """The transactions that may be moving coins at this moment."""
    return {row.virtualtransaction for row in await sql.fetch(_WRITERS)}


@dataclass(frozen=True, slots=True)
class PageEnd:
    transfer_id: int
    newest_transfer_id: int  # in the whole ledger


_newest_id = select(func.max(entries.c.transfer_id)).correlate(None).scalar_subquery()
_PAGE_END = (
    select(entries.c.transfer_id, _newest_id.label("newest_id"))
    .where(entries.c.transfer_id > bindparam("after"))
    .order_by(entries.c.transfer_id)
    .offset(literal_column(str(_ENTRIES_PER_PAGE)))
    .limit(_ONE)
)


async def page_end(sql: Sql, after: int) -> PageEnd | None:
    """Where the page that follows that transfer ends, unless it is the last."""
    row = await sql.fetch_one(_PAGE_END, after=after)
    return None if row is None else PageEnd(row.transfer_id, row.newest_id)


@dataclass(frozen=True, slots=True)
class Page:
    """A run of transfers, as far as they were made before the end of the period that is audited."""

    after: int
    through: int
    period_start: datetime
    period_end: datetime


_period_start = bindparam("period_start", type_=DateTime(timezone=True))
_page = (
    select(entries)
    .where(
        entries.c.transfer_id > bindparam("after"),
        entries.c.transfer_id <= bindparam("through"),
        entries.c.at < bindparam("period_end"),
    )
    .subquery("page")
)


@dataclass(frozen=True, slots=True)
class Sum:
    holder: str  # mint, house, player, pot or pool
    kind: TransferKind
    in_period: bool  # or else before it
    amount: int
    is_order: bool


_ordered = select(true()).where(filled_orders.c.transfer_id == _page.c.transfer_id)
_is_order = case((_page.c.kind == TransferKind.ADJUSTMENT.value, _ordered.scalar_subquery()))
_SUMS = select(
    func.split_part(_page.c.account, ":", 1).label("holder"),
    _page.c.kind,
    (_page.c.at >= _period_start).label("in_period"),
    func.sum(_page.c.amount).cast(BigInteger).label("amount"),
    _is_order.label("is_order"),
    (_page.c.amount > 0).label("is_gain"),
).group_by("holder", _page.c.kind, "in_period", "is_order", "is_gain")


async def sums(sql: Sql, page: Page) -> list[Sum]:
    rows = await sql.fetch(_SUMS, **asdict(page))
    return [
        Sum(r.holder, TransferKind(r.kind), r.in_period, r.amount, bool(r.is_order)) for r in rows
    ]


_named = (
    select(_page.c.match_id, func.max(_page.c.at).label("last_at"))
    .where(_page.c.match_id.is_not(None))
    .group_by(_page.c.match_id)
    .subquery("named")
)
_in_pot_at_start = select(func.sum(entries.c.amount)).where(
    entries.c.match_id == _named.c.match_id,
    entries.c.account == "pot:" + _named.c.match_id.cast(Text),
    entries.c.at < _period_start,
)
_MATCHES = select(_named.c.match_id).where(
    or_(_named.c.last_at >= _period_start, _in_pot_at_start.scalar_subquery() != 0)
)


async def match_ids(sql: Sql, page: Page) -> list[str]:
    """The matches that moved coins in the period, or whose pots held coins as it began."""
    return [row.match_id for row in await sql.fetch(_MATCHES, **asdict(page))]


@dataclass(frozen=True, slots=True)
class Flaw:
    code: str
    account: str
    match_id: str | None
    detail: str


_FLAWS = text(f"""
    WITH own AS (
        SELECT * FROM wallet.entries
        WHERE transfer_id > :after AND transfer_id <= :through
            AND at >= :period_start AND at < :period_end
    )
    SELECT 'unbalanced_transfer' AS code, '' AS account, min(match_id::text) AS match_id, format(
        'the entries of transfer %s sum to %s, not to zero', transfer_id, sum(amount)
    ) AS detail
    FROM own GROUP BY transfer_id HAVING sum(amount) <> 0
    UNION ALL
    SELECT 'broken_balance', account, match_id::text, format(
        'transfer %s adds %s to %s and leaves %s: an entry was added, changed or removed',
        transfer_id, amount, before, coalesce(balance::text, 'no balance')
    )
    FROM (
        SELECT *, coalesce((
            SELECT balance FROM wallet.entries
            WHERE account = own.account AND balance IS NOT NULL AND transfer_id < own.transfer_id
            ORDER BY transfer_id DESC LIMIT 1
        ), 0) AS before
        FROM own WHERE account <> 'mint' AND account NOT LIKE 'pot:%' AND account NOT LIKE 'pool:%'
    ) held WHERE balance IS DISTINCT FROM before + amount
    UNION ALL
    SELECT 'unexplained_transfer', account, NULL, format(
        'transfer %s is a %s of %s that no match, grant or adjustment on record explains',
        transfer_id, kind, amount
    )
    FROM own WHERE match_id IS NULL AND account <> 'mint' AND kind NOT IN ('entry', 'prize') AND (
        SELECT c.account = own.account AND c.amount = own.amount FROM wallet.credits c
        WHERE c.transfer_id = own.transfer_id AND own.kind IN ('grant', 'adjustment')
    ) IS NOT TRUE
    UNION ALL
    SELECT 'unexplained_transfer', account, match_id::text, format(
        'transfer %s is an adjustment of %s that no refund on record explains', transfer_id, amount
    )
    FROM own WHERE kind = 'adjustment' AND match_id IS NOT NULL AND amount < 0 AND (
        SELECT r.match_id = own.match_id AND r.coins = -own.amount FROM wallet.refunded_matches r
        WHERE r.transfer_id = own.transfer_id
    ) IS NOT TRUE
    UNION ALL
    SELECT 'unexplained_transfer', account, match_id::text, format(
        'transfer %s moves %s as a tournament''s %s, which no pool on record explains',
        transfer_id, amount, kind
    )
    FROM own WHERE kind IN ('entry', 'prize') AND (
        SELECT CASE
            WHEN own.balance IS NULL THEN own.account = 'pool:' || pool_id
            WHEN own.kind = 'prize' THEN own.amount = prizes[array_position(entrants, own.account)]
            WHEN own.account = 'house' THEN abs(own.amount) = house_coins
            ELSE abs(own.amount) = fee
        END
        FROM wallet.pool_transfers t JOIN wallet.pools USING (pool_id)
            LEFT JOIN wallet.pool_closes USING (pool_id)
        WHERE t.transfer_id = own.transfer_id AND own.match_id IS NULL
    ) IS NOT TRUE
    LIMIT {_MAX_FLAWS}""")


async def flaws(sql: Sql, page: Page) -> list[Flaw]:
    rows = await sql.fetch(_FLAWS, **asdict(page))
    return [Flaw(row.code, row.account, row.match_id, row.detail) for row in rows]


@dataclass(frozen=True, slots=True)
class Balance:
    account: str
    coins: int
    left_by_last_entry: int


_last_entered = (
    select(entries.c.balance)
    .where(entries.c.account == accounts.c.account, entries.c.balance.is_not(None))
    .order_by(entries.c.transfer_id.desc())
    .limit(_ONE)
)
_BALANCES = (
    select(*accounts.c["account", "balance"], _last_entered.scalar_subquery().label("entered"))
    .where(accounts.c.account > bindparam("after", type_=Text))
    .order_by(accounts.c.account)
    .limit(literal_column(str(ACCOUNTS_PER_PAGE)))
)


async def balances(sql: Sql, after: str) -> list[Balance]:
    """A page of the accounts, by name."""
    rows = await sql.fetch(_BALANCES, after=after)
    return [Balance(row.account, row.balance, row.entered or 0) for row in rows]


@dataclass(frozen=True, slots=True)
class Supply:
    """The coins of the players and the house."""

    held: int
    sealed: int  # with the transfers that are queued for sealing


# One statement, and so one snapshot of the balances, the sealed totals and the queue.
_SUPPLY = text(f"""
    SELECT (SELECT coalesce(sum(balance), 0) FROM wallet.accounts) AS held,
        coalesce((totals::json ->> 'player')::numeric, 0)
        + coalesce((totals::json ->> 'house')::numeric, 0)
        + (
            SELECT coalesce(sum(amount), 0) FROM (
                SELECT DISTINCT key FROM wallet.seal_queue queued
                WHERE key ~ '^-?[0-9]{{1,18}}$' AND (
                    SELECT true FROM wallet.seal_leaves WHERE key = queued.key COLLATE "C"
                ) IS NULL
            ) waiting, LATERAL (
                SELECT amount FROM wallet.entries
                WHERE transfer_id = key::bigint AND balance IS NOT NULL OFFSET 0
            ) entry
        ) AS sealed
    FROM wallet.seal_state, (SELECT totals FROM wallet.seal_heads ORDER BY number DESC LIMIT 1) head
    WHERE backlog_after IS NULL
        AND NOT EXISTS (SELECT FROM wallet.seal_queue OFFSET {_ENTRIES_PER_PAGE})""")


async def supply(sql: Sql) -> Supply | None:
    """None while sealing is far behind."""
    row = await sql.fetch_one(_SUPPLY)
    return None if row is None else Supply(int(row.held), int(row.sealed))
