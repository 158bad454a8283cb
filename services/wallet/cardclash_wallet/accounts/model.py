"""Who can afford a fee, the loss limit, and the coins that come from the mint or go back to it."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import UTC, datetime, time, timedelta

from cardclash_runtime.periods import in_words
from cardclash_wallet.ledger.model import Account, Books, TransferKind, transfer

_WELCOME = "welcome:"
# The end of a self-exclusion that has none. The view `self_exclusions` knows it too.
FOR_GOOD = datetime(9999, 1, 1, tzinfo=UTC)


@dataclass(frozen=True, slots=True)
class Refusal:
    reason: str  # as errors.proto names it
    message: str


@dataclass(frozen=True, slots=True)
class Credit:
    """A grant or an adjustment. Its key is kept for ever, so that it is made only once."""

    key: str
    account: str
    amount: int  # negative for a debit
    note: str = ""


@dataclass(frozen=True, slots=True)
class TopUpOffer:
    coins: int
    lowest_fee: int


def why_stopped(account: Account) -> Refusal | None:
    """Why the account may play for no coins at all."""
    if until := account.excluded_until:
        when = "for good" if until == FOR_GOOD else f"until {in_words(until)}"
        return Refusal("SELF_EXCLUDED", f"you have shut off paid play {when}")
    return why_held(account)


def why_held(account: Account) -> Refusal | None:
    cause = "staff have put this account's paid play and withdrawals on hold"
    return Refusal("ON_HOLD", cause) if account.hold else None


def why_cannot_pay(account: Account, fee: int) -> str | None:
    """The error reason, if there is one. A fee counts as lost until it comes back."""
    if stop := why_stopped(account):
        return stop.reason
    if account.balance < fee:
        return "INSUFFICIENT_FUNDS"
    if account.loss_limit is not None and account.lost + fee > account.loss_limit:
        return "LOSS_LIMIT_REACHED"
    return None


def why_cannot_queue(account: Account | None, fee: int) -> str | None:
    """UNAVAILABLE says to ask again, because a grant or a payout may be on its way."""
    if account is None:
        return "UNAVAILABLE"
    reason = why_cannot_pay(account, fee)
    return "UNAVAILABLE" if reason and account.in_pots and not why_stopped(account) else reason


def set_loss_limit(account: Account, limit: int | None) -> Account:
    """A tighter limit holds at once. A looser one, or none, waits for tomorrow."""
    is_tighter = limit is not None and (account.loss_limit is None or limit < account.loss_limit)
    today = limit if is_tighter else account.loss_limit
    return replace(account, loss_limit=today, later_loss_limit=limit)


def welcome_grant(account: str, coins: int) -> Credit:
    return Credit(f"{_WELCOME}{account}", account, coins)


def is_welcome_grant(key: str) -> bool:
    return key.startswith(_WELCOME)


def next_top_up_at(account: Account) -> datetime | None:
    """None if the account need not wait."""
    if account.day >= account.top_up_from:
        return None
    return datetime.combine(account.top_up_from, time(), UTC)


def days_to_first_top_up(welcome_coins: int) -> int:
    # A top-up on the day of sign-up would be a way round the limit on welcome grants.
    return 0 if welcome_coins else 1


def grant(books: Books, credits: Iterable[Credit]) -> Books:
    for credit in credits:
        books = transfer(books, TransferKind.GRANT, {credit.account: credit.amount})
    return books


def top_up(books: Books, name: str, offer: TopUpOffer) -> Books | Refusal:
    """Once a day, for a player who could not pay the lowest fee even with its stakes back."""
    account = books.accounts[name]
    if not offer.coins:
        return Refusal("TOP_UP_NOT_DUE", "this server gives no top-up")
    if account.balance + account.in_pots >= offer.lowest_fee:
        return Refusal("TOP_UP_NOT_DUE", "you have enough coins for the lowest fee")
    if account.balance + account.in_pots + account.in_pools >= offer.lowest_fee:
        return Refusal("TOP_UP_NOT_DUE", "you have coins in a tournament that is not over")
    if next_top_up_at(account):
        return Refusal("TOP_UP_NOT_DUE", "your next top-up is tomorrow (UTC)")
    books = books.with_account(replace(account, top_up_from=account.day + timedelta(days=1)))
    return transfer(books, TransferKind.GRANT, {name: offer.coins})


def adjust(
    books: Books, credit: Credit, earlier: Credit | None, *, is_erased: bool = False
) -> Books | Refusal:
    """A credit or a debit. `earlier` is what its key has been used for, if anything."""
    account = books.accounts.get(credit.account)
    if account is None:
        return Refusal("NO_SUCH_PLAYER", "the wallet has no such account")
    if earlier == credit:
        return books
    if earlier:
        return Refusal("REQUEST_ID_REUSED", "that key is another adjustment's")
    if is_erased and credit.amount > 0:
        return Refusal("ACCOUNT_ERASED", "the account has been erased, and takes no coins")
    if account.balance + credit.amount < 0:
        return Refusal("INSUFFICIENT_FUNDS", f"the balance is only {account.balance}")
    return transfer(books, TransferKind.ADJUSTMENT, {credit.account: credit.amount})
