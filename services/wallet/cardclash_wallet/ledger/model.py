"""Double entry: coins move only in transfers, and the entries of a transfer sum to zero.

Players and the house have balances. The other side of each transfer is a match's pot, a
tournament's pool or the mint, which have only entries. Only the refund of a match by staff has none
of those: the house pays it.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import date, datetime
from enum import StrEnum

MINT = "mint"


class TransferKind(StrEnum):
    GRANT = "grant"
    ADJUSTMENT = "adjustment"
    FEE = "fee"
    PAYOUT = "payout"
    REFUND = "refund"
    ENTRY = "entry"
    PRIZE = "prize"


def player_account(player_id: str) -> str:
    return f"player:{player_id}"


def player_id_of(account: str) -> str:
    return account.removeprefix(player_account(""))


def pool_account(pool_id: str) -> str:
    return f"pool:{pool_id}"


def pot_account(match_id: str) -> str:
    return f"pot:{match_id}"


@dataclass(frozen=True, slots=True)
class Hold:
    at: datetime
    reason: str


@dataclass(frozen=True, slots=True)
class Account:
    """A player's or the house's running totals, as of `day`."""

    name: str
    balance: int
    in_pots: int
    day: date
    lost: int  # the day's fees and entries, less what they have brought back
    won_from_house: int  # on the day, net
    loss_limit: int | None
    later_loss_limit: int | None  # from the next day on
    top_up_from: date
    excluded_until: datetime | None = None  # None once it is over
    hold: Hold | None = None
    in_pools: int = 0


def as_of(account: Account, today: date) -> Account:
    """A new day starts the daily totals afresh, under the loss limit that was waiting for it."""
    # Not `==`: a transaction that began before midnight may wait for one that began after.
    if today <= account.day:
        return account
    return replace(
        account, day=today, lost=0, won_from_house=0, loss_limit=account.later_loss_limit
    )


@dataclass(frozen=True, slots=True)
class Entry:
    account: str
    amount: int
    balance: int | None  # afterwards; the mint, pots and pools have none


@dataclass(frozen=True, slots=True)
class Transfer:
    kind: TransferKind
    match_id: str | None
    entries: tuple[Entry, ...]


@dataclass(frozen=True, slots=True)
class Books:
    """The accounts that one transaction has locked, and the transfers that it has yet to save."""

    accounts: Mapping[str, Account]
    transfers: tuple[Transfer, ...] = ()

    def with_account(self, account: Account) -> "Books":
        return Books({**self.accounts, account.name: account}, self.transfers)


def transfer(
    books: Books,
    kind: TransferKind,
    amounts: Mapping[str, int],
    match_id: str | None = None,
    against: str = MINT,
) -> Books:
    """Add `amounts` to the balances. Any other side is the match's pot, or else `against`."""
    accounts, entries = dict(books.accounts), []
    for name, amount in amounts.items():
        balance = accounts[name].balance + amount
        accounts[name] = replace(accounts[name], balance=balance)
        entries.append(Entry(name, amount, balance))
    if rest := -sum(amounts.values()):
        entries.append(Entry(pot_account(match_id) if match_id else against, rest, None))
    return Books(accounts, (*books.transfers, Transfer(kind, match_id, tuple(entries))))
