"""The rules of an order.

In the ledger an order is an adjustment, since release 0.1.0 fails on a kind that it does not know.
"""

import re
from dataclasses import dataclass
from enum import StrEnum

from cardclash_runtime.numbers import MAX_COINS
from cardclash_wallet.accounts.model import Credit, Refusal, adjust, why_held
from cardclash_wallet.ledger.model import Books

_ORDER_ID = re.compile(r"[!-~]{1,128}")


class OrderKind(StrEnum):
    PURCHASE = "purchase"
    WITHDRAWAL = "withdrawal"


@dataclass(frozen=True, slots=True)
class Order:
    """Who placed it is no part of it, so a retry may come with another key."""

    id: str
    account: str
    kind: OrderKind
    coins: int

    @property
    def credit(self) -> Credit:
        amount = self.coins if self.kind is OrderKind.PURCHASE else -self.coins
        return Credit(f"order:{self.id}", self.account, amount)


def why_malformed(order: Order) -> Refusal | None:
    if not _ORDER_ID.fullmatch(order.id):
        return Refusal("INVALID_REQUEST", "order_id must be 1 to 128 visible ASCII characters")
    if not 0 < order.coins <= MAX_COINS:
        return Refusal("INVALID_REQUEST", f"coins must be 1 to {MAX_COINS:,}")
    return None


def reused(order: Order, earlier: Credit | None = None) -> Refusal:
    what = "for another player"
    if earlier and earlier.account == order.account:
        what = f"as a {'credit' if earlier.amount > 0 else 'debit'} of {abs(earlier.amount):,}"
    return Refusal("ORDER_ID_REUSED", f"order {order.id} has already been filled, {what}")


def fill(books: Books, order: Order, earlier: Credit | None, *, is_erased: bool) -> Books | Refusal:
    """`earlier` is what the order's id has been used for. A repeat leaves the books as they are."""
    if earlier and earlier != order.credit:
        return reused(order, earlier)
    is_new_withdrawal = order.kind is OrderKind.WITHDRAWAL and not earlier
    if is_new_withdrawal and (held := why_held(books.accounts[order.account])):
        return held
    return adjust(books, order.credit, earlier, is_erased=is_erased)


def why_over_cap(order: Order, moved_today: int, daily_coins: int) -> Refusal | None:
    """Each way has its own count, so taking coins out makes no room to mint more."""
    if moved_today + order.coins <= daily_coins:
        return None
    verb = "credit" if order.kind is OrderKind.PURCHASE else "debit"
    left = max(0, daily_coins - moved_today)
    return Refusal(
        "DAILY_CAP_REACHED",
        f"this key may {verb} {daily_coins:,} coins a day (UTC), and has {left:,} left today",
    )
