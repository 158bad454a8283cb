"""Each player who lost gets its fee back from the house. Nobody's winnings are taken.

The day's losses stay as they were, so a refund makes no room under a player's loss limit.
"""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime

from cardclash_engine.table.events import HOUSE_ACCOUNT
from cardclash_wallet.accounts.model import Refusal
from cardclash_wallet.ledger.model import Books, TransferKind, transfer
from cardclash_wallet.pots.model import Answer


@dataclass(frozen=True, slots=True)
class Refund:
    transfer_id: int
    accounts: tuple[str, ...]
    coins: int  # in all
    at: datetime
    given_by: str
    reason: str


@dataclass(frozen=True, slots=True)
class Allowance:
    """What limits a member of support."""

    own_account: str
    daily_coins: int
    given_today: int


def owed(answer: Answer, erased: Collection[str]) -> dict[str, int] | Refusal:
    """By account. The match has ended."""
    if answer.settlement is None:
        return Refusal("UNAVAILABLE", "the match's pot is still being settled")
    seats = zip(answer.pot.payers, answer.settlement.shares, strict=True)
    losers = [name for name, share in seats if not share and name != HOUSE_ACCOUNT]
    if not losers:
        return Refusal("NOTHING_TO_REFUND", "no player lost a fee in that match")
    if not (fees := {name: answer.pot.fee for name in losers if name not in erased}):
        return Refusal("NOTHING_TO_REFUND", "those who lost have been erased, and take no coins")
    return fees


def refund(
    books: Books, answer: Answer, erased: Collection[str], allowance: Allowance | None
) -> Books | Refusal:
    if isinstance(fees := owed(answer, erased), Refusal):
        return fees
    coins = sum(fees.values())
    if allowance and (refusal := _why_not_allowed(allowance, answer, coins)):
        return refusal
    if books.accounts[HOUSE_ACCOUNT].balance < coins:
        return Refusal("HOUSE_CANNOT_PAY", f"the house does not have {coins:,} coins")
    moves = {HOUSE_ACCOUNT: -coins, **fees}
    return transfer(books, TransferKind.ADJUSTMENT, moves, answer.pot.match_id)


def _why_not_allowed(allowance: Allowance, answer: Answer, coins: int) -> Refusal | None:
    if allowance.own_account in answer.pot.payers:
        return Refusal("FORBIDDEN", "you played in that match, so a colleague must refund it")
    if coins > (left := max(0, allowance.daily_coins - allowance.given_today)):
        return Refusal(
            "DAILY_CAP_REACHED",
            f"this refund is {coins:,} coins, and you have {left:,} left of today's "
            f"{allowance.daily_coins:,} (UTC); an operator can give it",
        )
    return None
