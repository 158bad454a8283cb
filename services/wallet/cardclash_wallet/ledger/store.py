"""The only code that moves coins: lock some accounts, make transfers, and save them together."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields
from datetime import date
from operator import attrgetter
from typing import Literal, Self, TypeAlias

from cardclash_runtime.database.connections import Connection, columns
from cardclash_wallet import metrics

MINT = "mint"

TransferKind: TypeAlias = Literal["grant", "adjustment", "fee", "payout", "refund"]


def player_account(player_id: str) -> str:
    return f"player:{player_id}"


def pot_account(match_id: str) -> str:
    return f"pot:{match_id}"


@dataclass(slots=True)
class Account:
    """A player or the house, as of `day`, which is today."""

    account: str
    balance: int
    in_pots: int
    day: date
    lost: int  # today's fees, less today's payouts and refunds
    won_from_house: int  # today, net
    loss_limit: int | None
    later_loss_limit: int | None  # from tomorrow on
    top_up_from: date

    def cannot_pay(self, fee: int) -> str | None:
        """The error reason, if there is one."""
        if self.balance < fee:
            return "INSUFFICIENT_FUNDS"
        if self.loss_limit is not None and self.lost + fee > self.loss_limit:
            return "LOSS_LIMIT_REACHED"
        return None


_as_row = attrgetter(*(field.name for field in fields(Account)))

_READ = """
    SELECT account, balance, in_pots, greatest(day, current_date),
        CASE WHEN day < current_date THEN 0 ELSE lost END,
        CASE WHEN day < current_date THEN 0 ELSE won_from_house END,
        CASE WHEN day < current_date THEN later_loss_limit ELSE loss_limit END,
        later_loss_limit, top_up_from
    FROM wallet.accounts WHERE account = ANY($1::text[])"""

_SAVE = """
    WITH transfer AS (
        SELECT n, nextval('wallet.transfer_ids') AS id FROM generate_series(1, $1::int) n
    ), entered AS (
        INSERT INTO wallet.entries (transfer_id, kind, match_id, account, amount, balance)
        SELECT transfer.id, kind, match_id, account, amount, balance
        FROM unnest($2::int[], $3::text[], $4::uuid[], $5::text[], $6::bigint[], $7::bigint[])
            AS entry (n, kind, match_id, account, amount, balance)
        JOIN transfer USING (n)
    ), totalled AS (
        UPDATE wallet.accounts a
        SET (balance, in_pots, day, lost, won_from_house, loss_limit, later_loss_limit, top_up_from)
            = (b.balance, b.in_pots, b.day, b.lost, b.won, b.today, b.later, b.top_up_from)
        FROM unnest(
            $8::text[], $9::bigint[], $10::bigint[], $11::date[], $12::bigint[], $13::bigint[],
            $14::bigint[], $15::bigint[], $16::date[]
        ) AS b (account, balance, in_pots, day, lost, won, today, later, top_up_from)
        WHERE a.account = b.account AND a.account = ANY($8::text[])
    )
    SELECT id FROM transfer ORDER BY n"""


async def read_accounts(sql: Connection, names: Iterable[str]) -> dict[str, Account]:
    return {row[0]: Account(*row) for row in await sql.fetch(_READ, list(names))}


class Books:
    def __init__(self, sql: Connection, accounts: dict[str, Account]) -> None:
        self.accounts = accounts
        self._sql = sql
        self._kinds: list[TransferKind] = []
        self._entries: list[tuple[int, str, str | None, str, int, int | None]] = []

    @classmethod
    async def lock(cls, sql: Connection, names: Iterable[str]) -> Self:
        # In one order everywhere, so that replicas cannot deadlock.
        rows = await sql.fetch(_READ + " ORDER BY account FOR UPDATE", list(set(names)))
        return cls(sql, {row[0]: Account(*row) for row in rows})

    def transfer(
        self, kind: TransferKind, amounts: Mapping[str, int], match_id: str | None = None
    ) -> None:
        """Add `amounts` to locked accounts. The other side is the match's pot, or the mint."""
        self._kinds.append(kind)
        number = len(self._kinds)
        for name, amount in amounts.items():
            account = self.accounts[name]
            account.balance += amount
            self._entries.append((number, kind, match_id, name, amount, account.balance))
        other = pot_account(match_id) if match_id else MINT
        self._entries.append((number, kind, match_id, other, -sum(amounts.values()), None))

    async def save(self) -> list[int]:
        """Write every transfer and every change to the accounts. Returns the transfers' ids."""
        rows = await self._sql.fetch(
            _SAVE,
            len(self._kinds),
            *columns(self._entries, 6),
            *columns(map(_as_row, self.accounts.values()), len(fields(Account))),
        )
        for kind in set(self._kinds):
            metrics.TRANSFERS.labels(kind).inc(self._kinds.count(kind))
        return [row[0] for row in rows]
