"""Keeps each refund under its match's id, which makes it the only one."""

from collections.abc import Iterable

from sqlalchemy import BigInteger, Text, any_, bindparam, func, insert, select

from cardclash_runtime.database.connections import Connection, Sql
from cardclash_runtime.database.statements import ID, array
from cardclash_wallet.ledger.model import Books
from cardclash_wallet.ledger.store import SAVED, Save
from cardclash_wallet.refunds.model import Refund
from cardclash_wallet.tables import entries, refunded_matches

_refunds = refunded_matches.c
_paid = select(entries.c.account).where(
    entries.c.transfer_id == _refunds.transfer_id, entries.c.amount > 0
)
_FIND = select(
    refunded_matches, func.array(_paid.order_by(entries.c.account).scalar_subquery()).label("paid")
).where(_refunds.match_id == any_(array("match_ids", ID)))


async def find(sql: Sql, match_ids: Iterable[str]) -> dict[str, Refund]:
    return {
        r.match_id: Refund(r.transfer_id, tuple(r.paid), r.coins, r.at, r.given_by, r.reason)
        for r in await sql.fetch(_FIND, match_ids=list(match_ids))
    }


_GIVEN_TODAY = select(func.coalesce(func.sum(_refunds.coins), 0).cast(BigInteger)).where(
    _refunds.given_by == bindparam("giver"), _refunds.at >= func.current_date()
)


async def given_today(sql: Sql, giver: str) -> int:
    coins: int = await sql.value(_GIVEN_TODAY, giver=giver)
    return coins


_save_with_refund = Save(
    insert(refunded_matches)
    .from_select(
        ["match_id", "transfer_id", "coins", "given_by", "reason"],
        select(
            *SAVED.c["match_id", "id"],
            bindparam("refunded", type_=BigInteger),
            bindparam("giver", type_=Text),
            bindparam("why", type_=Text),
        ),
    )
    .cte("recorded")
)


async def save(sql: Connection, books: Books, giver: str, reason: str) -> None:
    [transfer] = books.transfers
    coins = sum(entry.amount for entry in transfer.entries if entry.amount > 0)
    await _save_with_refund(sql, books, refunded=coins, giver=giver, why=reason)
