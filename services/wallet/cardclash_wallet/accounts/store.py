"""Makes accounts, keeps the keys of grants and adjustments, and reads a player's own history."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import BigInteger, Integer, Text, any_, bindparam, case, func, select, true
from sqlalchemy.dialects.postgresql import insert

from cardclash_runtime.database.connections import Connection, Sql
from cardclash_runtime.database.statements import Precompiled, Rows
from cardclash_wallet.accounts.model import Credit
from cardclash_wallet.ledger.model import Books, TransferKind
from cardclash_wallet.ledger.store import SAVED, Save
from cardclash_wallet.tables import (
    accounts,
    credits,
    entries,
    filled_orders,
    pool_transfers,
    pots,
    settlements,
)

_NEW = Rows("new_accounts", name=Text, days_to_top_up=Integer)
_CREATE = Precompiled(
    insert(accounts)
    .from_select(
        ["account", "top_up_from"],
        # In one order everywhere, so that replicas cannot deadlock.
        select(_NEW.c.name, func.current_date() + _NEW.c.days_to_top_up).order_by(_NEW.c.name),
    )
    .on_conflict_do_nothing()
    .returning(accounts.c.account)
)


async def create(sql: Connection, days_to_top_up: Mapping[str, int]) -> list[str]:
    """Makes each account that does not exist yet, and returns the names of those."""
    return [row.account for row in await sql.fetch(_CREATE, **_NEW.bind(days_to_top_up.items()))]


_CREDITS = Rows("new_credits", number=Integer, key=Text, account=Text, amount=BigInteger, note=Text)
_save_with_credits = Save(
    insert(credits)
    .from_select(
        ["transfer_id", "key", "account", "amount", "note", "note_is_shown"],
        select(SAVED.c.id, *_CREDITS.c["key", "account", "amount", "note"], true()).join_from(
            _CREDITS.table, SAVED, SAVED.c.number == _CREDITS.c.number
        ),
    )
    .cte("credited")
)


async def save(sql: Connection, books: Books, made: Sequence[Credit] = ()) -> list[int]:
    """`made` has a credit for each transfer in the books, in order. Returns the transfers' ids."""
    assert len(made) == len(books.transfers)
    rows = ((n, c.key, c.account, c.amount, c.note) for n, c in enumerate(made))
    return await _save_with_credits(sql, books, **_CREDITS.bind(rows))


@dataclass(frozen=True, slots=True)
class SavedCredit:
    credit: Credit
    transfer_id: int


_FIND_CREDIT = select(credits).where(credits.c.key == bindparam("key"))


async def find_credit(sql: Sql, key: str) -> SavedCredit | None:
    row = await sql.fetch_one(_FIND_CREDIT, key=key)
    if row is None:
        return None
    return SavedCredit(Credit(row.key, row.account, row.amount, row.note), row.transfer_id)


@dataclass(frozen=True, slots=True)
class StatementLine:
    transfer_id: int
    kind: TransferKind
    amount: int
    balance: int
    match_id: str | None
    at: datetime
    # Of a grant or an adjustment.
    key: str | None
    note: str | None
    order_id: str | None
    pool_id: str | None  # of an entry or a prize


_STATEMENT = (
    select(entries, credits.c.key, case((credits.c.note_is_shown, credits.c.note)).label("note"))
    .outerjoin(credits, credits.c.transfer_id == entries.c.transfer_id)
    .add_columns(filled_orders.c.order_id)
    .outerjoin(filled_orders, filled_orders.c.transfer_id == entries.c.transfer_id)
    .add_columns(pool_transfers.c.pool_id)
    .outerjoin(pool_transfers, pool_transfers.c.transfer_id == entries.c.transfer_id)
    .where(
        entries.c.account == bindparam("name"),
        entries.c.balance.is_not(None),
        entries.c.transfer_id < bindparam("before"),
    )
    .order_by(entries.c.transfer_id.desc())
    .limit(bindparam("limit", type_=Integer))
)


async def statement(sql: Sql, name: str, before: int, limit: int) -> list[StatementLine]:
    """The account's entries in transfers with ids below `before`, newest first."""
    return [
        StatementLine(
            r.transfer_id,
            TransferKind(r.kind),
            r.amount,
            r.balance,
            r.match_id,
            r.at,
            r.key,
            r.note,
            r.order_id,
            r.pool_id,
        )
        for r in await sql.fetch(_STATEMENT, name=name, before=before, limit=limit)
    ]


@dataclass(frozen=True, slots=True)
class Share:
    coins: int
    balance: int  # now


_seat = func.array_position(pots.c.payers, accounts.c.account)
_SHARE = Precompiled(
    select(settlements.c.shares[_seat].label("coins"), accounts.c.balance)
    .join_from(settlements, pots)
    .join(accounts, accounts.c.account == any_(pots.c.payers))
    .where(pots.c.match_id == bindparam("match_id"), accounts.c.account == bindparam("name"))
)


async def find_share(sql: Sql, name: str, match_id: str) -> Share | None:
    """What the account got from the match's pot, if it paid into it and the pot is settled."""
    row = await sql.fetch_one(_SHARE, name=name, match_id=match_id)
    return None if row is None else Share(row.coins, row.balance)
