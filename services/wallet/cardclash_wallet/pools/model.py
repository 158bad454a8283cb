"""A pool takes each entry once, and pays out exactly what went in, once.

Every movement is a transfer of its own between the pool and one account. Coins that go back keep
the kind `entry`, with the other sign.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import date

from cardclash_engine.table.events import HOUSE_ACCOUNT
from cardclash_runtime.numbers import MAX_COINS
from cardclash_wallet.accounts.model import Refusal, why_cannot_pay, why_stopped
from cardclash_wallet.ledger.model import Account, Books, TransferKind, pool_account, transfer

MAX_HEAD_BYTES = 64

CALLED_OFF = Refusal("TOURNAMENT_CLOSED", "the tournament has been called off")
TOO_LATE = Refusal("TOURNAMENT_CLOSED", "the entry was withdrawn, or the tournament is over")


class PoolError(Exception):
    """A call contradicts the books, and nothing moves."""

    def __init__(self, reason: str, cause: str) -> None:
        super().__init__(cause)
        self.reason = reason


@dataclass(frozen=True, slots=True)
class Close:
    prizes: Mapping[str, int]  # by account, for everybody in the draw; empty if it is called off
    head: bytes  # of the tournament's record


@dataclass(frozen=True, slots=True)
class Pool:
    """The wallet's first answer to a pool's id, and what followed."""

    id: str
    fee: int
    house_coins: int
    refusal: Refusal | None = None
    close: Close | None = None

    @property
    def is_open(self) -> bool:
        return self.refusal is None and self.close is None


@dataclass(frozen=True, slots=True)
class Entry:
    """The wallet's first answer to an entry's id, and what followed."""

    id: str
    pool_id: str
    account: str
    refusal: Refusal | None = None
    is_held: bool = False
    day: date | None = None  # on which it was answered; None until it has been saved


def open_pool(books: Books, asked: Pool) -> tuple[Books, Pool]:
    if not (0 <= asked.fee <= MAX_COINS and 0 <= asked.house_coins <= MAX_COINS):
        raise PoolError("INVALID_REQUEST", f"a fee or a sum must be 0 to {MAX_COINS:,} coins")
    if not asked.house_coins:
        return books, asked
    house = books.accounts.get(HOUSE_ACCOUNT)
    if house is None or house.balance < asked.house_coins:
        cause = f"the house does not have {asked.house_coins:,} coins"
        return books, replace(asked, refusal=Refusal("HOUSE_CANNOT_PAY", cause))
    return _pay_in(books, asked, HOUSE_ACCOUNT, asked.house_coins), asked


def check_same_terms(pool: Pool, asked: Pool) -> None:
    has_terms = pool.refusal != CALLED_OFF
    if has_terms and (pool.fee, pool.house_coins) != (asked.fee, asked.house_coins):
        raise PoolError("REQUEST_ID_REUSED", "the pool has another fee or another sum")


def check_same_entry(entry: Entry, asked: Entry) -> None:
    if (entry.pool_id, entry.account) != (asked.pool_id, asked.account):
        raise PoolError("REQUEST_ID_REUSED", "the entry's id is another player's or another pool's")


def enter(books: Books, pool: Pool, asked: Entry, *, has_another: bool) -> tuple[Books, Entry]:
    if refusal := _why_not(books.accounts[asked.account], pool, has_another):
        return books, replace(asked, refusal=refusal)
    return _pay_in(books, pool, asked.account, pool.fee), replace(asked, is_held=True)


def _why_not(account: Account, pool: Pool, has_another: bool) -> Refusal | None:
    if not pool.is_open:
        return TOO_LATE
    if has_another:
        return Refusal("ALREADY_ACTIVE", "you have entered this tournament already")
    # Even with no fee, this is play for coins.
    if stop := why_stopped(account):
        return stop
    match why_cannot_pay(account, pool.fee) if pool.fee else None:
        case None:
            return None
        case "INSUFFICIENT_FUNDS" as reason:
            cause = f"the entry costs {pool.fee:,} coins, and you have {account.balance:,}"
            return Refusal(reason, cause)
        case reason:
            return Refusal(reason, f"an entry of {pool.fee:,} coins would pass your loss limit")


def hand_back(books: Books, pool: Pool, entry: Entry) -> Books:
    return _pay_out(books, pool, entry, TransferKind.ENTRY, pool.fee)


def check_same_close(pool: Pool, asked: Close) -> None:
    # The backstop calls a pool off with no head, and the matchmaker may then do so with one.
    made = pool.close or Close({}, b"")
    if made != asked and (made.prizes or asked.prizes):
        raise PoolError("REQUEST_ID_REUSED", "the pool has been closed in another way")


def close(books: Books, pool: Pool, held: Iterable[Entry], asked: Close) -> Books:
    """`held` is every entry in the pool."""
    entries = {entry.account: entry for entry in held}
    _check_prizes(pool, entries, asked)
    for name, entry in sorted(entries.items()):
        if name in asked.prizes:
            books = _pay_out(books, pool, entry, TransferKind.PRIZE, asked.prizes[name])
        else:
            books = hand_back(books, pool, entry)
    if pool.house_coins and not asked.prizes:
        books = _move(books, pool, TransferKind.ENTRY, HOUSE_ACCOUNT, pool.house_coins)
    return books


def _check_prizes(pool: Pool, entries: Mapping[str, Entry], asked: Close) -> None:
    if len(asked.head) > MAX_HEAD_BYTES:
        raise PoolError("INVALID_REQUEST", f"a head may have at most {MAX_HEAD_BYTES} bytes")
    if strangers := asked.prizes.keys() - entries.keys():
        raise PoolError("INVALID_REQUEST", f"{min(strangers)} has no entry in the pool")
    prizes, coins = asked.prizes.values(), pool.fee * len(asked.prizes) + pool.house_coins
    if prizes and (min(prizes) < 0 or sum(prizes) != coins):
        raise PoolError("INVALID_REQUEST", f"the prizes do not add up to the pool of {coins:,}")


def _pay_in(books: Books, pool: Pool, name: str, coins: int) -> Books:
    if name != HOUSE_ACCOUNT:
        account = books.accounts[name]
        staked = replace(account, in_pools=account.in_pools + coins, lost=account.lost + coins)
        books = books.with_account(staked)
    return _move(books, pool, TransferKind.ENTRY, name, -coins)


def _pay_out(books: Books, pool: Pool, entry: Entry, kind: TransferKind, coins: int) -> Books:
    account = books.accounts[entry.account]
    # As with a pot, coins that come back on a later day must not raise that day's limit.
    is_todays = entry.day is None or entry.day >= account.day
    lost = account.lost - (coins if is_todays else 0)
    books = books.with_account(replace(account, in_pools=account.in_pools - pool.fee, lost=lost))
    return _move(books, pool, kind, entry.account, coins)


def _move(books: Books, pool: Pool, kind: TransferKind, name: str, coins: int) -> Books:
    """The ledger takes no entry of 0."""
    return transfer(books, kind, {name: coins}, against=pool_account(pool.id)) if coins else books
