"""The only code that moves coins: lock some accounts, then save them with their transfers."""

from collections.abc import Iterable
from operator import attrgetter
from typing import Any

from sqlalchemy import CTE, BigInteger, Date, Integer, Text, any_, func, insert, select, update

from cardclash_runtime.database.connections import Connection, Row, Sql
from cardclash_runtime.database.statements import ID, Precompiled, Rows, array
from cardclash_wallet import metrics
from cardclash_wallet.ledger.model import Account, Books, Hold, as_of
from cardclash_wallet.tables import accounts, entries, transfer_ids

_is_excluded = (accounts.c.excluded_until > func.now()).label("is_excluded")
_named_accounts = select(accounts, func.current_date().label("today"), _is_excluded).where(
    accounts.c.account == any_(array("names", Text))
)
_READ = Precompiled(_named_accounts)
# In one order everywhere, so that replicas cannot deadlock.
_LOCK = Precompiled(_named_accounts.order_by(accounts.c.account).with_for_update())


async def read_accounts(sql: Sql, names: Iterable[str]) -> dict[str, Account]:
    return {row.account: _account(row) for row in await sql.fetch(_READ, names=list(names))}


async def lock(sql: Connection, names: Iterable[str]) -> Books:
    """Holds those of the accounts that exist, until the transaction ends."""
    rows = await sql.fetch(_LOCK, names=list(set(names)))
    return Books({row.account: _account(row) for row in rows})


def _account(row: Row) -> Account:
    stored = Account(
        name=row.account,
        balance=row.balance,
        in_pots=row.in_pots,
        day=row.day,
        lost=row.lost,
        won_from_house=row.won_from_house,
        loss_limit=row.loss_limit,
        later_loss_limit=row.later_loss_limit,
        top_up_from=row.top_up_from,
        excluded_until=row.excluded_until if row.is_excluded else None,
        hold=Hold(row.held_at, row.hold_reason) if row.held_at else None,
        in_pools=row.in_pools,
    )
    return as_of(stored, row.today)


_TRANSFERS = Rows("transfers", number=Integer, kind=Text, match_id=ID)
_ENTRIES = Rows("new_entries", number=Integer, account=Text, amount=BigInteger, balance=BigInteger)
_TOTALS = Rows(
    "totals",
    name=Text,
    balance=BigInteger,
    in_pots=BigInteger,
    in_pools=BigInteger,
    day=Date,
    lost=BigInteger,
    won_from_house=BigInteger,
    loss_limit=BigInteger,
    later_loss_limit=BigInteger,
    top_up_from=Date,
)
_totals_of = attrgetter(*_TOTALS.c.keys())

# The transfers that are being saved. Each has its `number` in the books, from 0, and its new `id`.
SAVED = select(_TRANSFERS.table, transfer_ids.next_value().label("id")).cte("saved")

_ENTER = insert(entries).from_select(
    ["transfer_id", "kind", "match_id", "account", "amount", "balance"],
    select(
        *SAVED.c["id", "kind", "match_id"], *_ENTRIES.c["account", "amount", "balance"]
    ).join_from(_ENTRIES.table, SAVED, SAVED.c.number == _ENTRIES.c.number),
)
_TOTAL = (
    update(accounts)
    .values({column.name: column for column in _TOTALS.c if column.name != "name"})
    # The second condition leads the planner to the index, where the join alone may not.
    .where(accounts.c.account == _TOTALS.c.name, accounts.c.account == any_(_TOTALS.arrays["name"]))
)


class Save:
    """One statement that writes the books, and the `records` that say why their coins moved."""

    def __init__(self, *records: CTE) -> None:
        self._statement = Precompiled(
            select(SAVED.c.id)
            .order_by(SAVED.c.number)
            .add_cte(_ENTER.cte("entered"), _TOTAL.cte("totalled"), *records)
        )

    async def __call__(self, sql: Connection, books: Books, /, **record_binds: Any) -> list[int]:
        """Returns the transfers' ids."""
        numbered = list(enumerate(books.transfers))
        rows = await sql.fetch(
            self._statement,
            **_TRANSFERS.bind((n, t.kind.value, t.match_id) for n, t in numbered),
            **_ENTRIES.bind(
                (n, e.account, e.amount, e.balance) for n, t in numbered for e in t.entries
            ),
            **_TOTALS.bind(map(_totals_of, books.accounts.values())),
            **record_binds,
        )
        for transfer in books.transfers:
            metrics.TRANSFERS.labels(transfer.kind.value).inc()
        return [row.id for row in rows]
