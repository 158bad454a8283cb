"""A pot takes every seat's fee or none, and pays out exactly what went in, once."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date

from cardclash_engine.table.events import HOUSE_ACCOUNT
from cardclash_wallet.accounts.model import why_cannot_pay
from cardclash_wallet.ledger.model import Account, Books, TransferKind, transfer


class PotError(Exception):
    """An event contradicts the books. It is set aside for an operator, and nothing moves."""

    def __init__(self, match_id: str, cause: str) -> None:
        super().__init__(f"match {match_id}: {cause}")


@dataclass(frozen=True, slots=True)
class Pot:
    match_id: str
    fee: int
    payers: tuple[str, ...]  # by seat; the house may have several

    @property
    def fees(self) -> dict[str, int]:
        """What each account pays in."""
        return _by_account(self.payers, [self.fee] * len(self.payers))


@dataclass(frozen=True, slots=True)
class Settlement:
    head: bytes  # of the match's log
    shares: tuple[int, ...]  # by seat


@dataclass(frozen=True, slots=True)
class Answer:
    """The wallet's first answer to a match id, which every repeat gets too, and what followed."""

    pot: Pot
    refusals: Mapping[str, str] = field(default_factory=dict)  # error reasons, by account
    settlement: Settlement | None = None
    day: date | None = None  # on which it was given; None until it has been saved

    @property
    def is_open(self) -> bool:
        return not self.refusals and self.settlement is None


@dataclass(frozen=True, slots=True)
class Ending:
    """What the end of a match says about its pot."""

    pot: Pot
    settlement: Settlement
    payouts: Mapping[str, int]  # by account; empty when the fees go back


def open_pot(books: Books, pot: Pot, house_loss_per_player: int) -> tuple[Books, Answer]:
    if refusals := _refusals(books.accounts, pot, house_loss_per_player):
        return books, Answer(pot, refusals)
    fees = pot.fees
    books = transfer(books, TransferKind.FEE, {name: -fees[name] for name in fees}, pot.match_id)
    for name, coins in fees.items():
        account = books.accounts[name]
        staked = replace(account, in_pots=account.in_pots + coins, lost=account.lost + coins)
        books = books.with_account(staked)
    return books, Answer(pot)


def _refusals(
    accounts: Mapping[str, Account], pot: Pot, house_loss_per_player: int
) -> dict[str, str]:
    reasons = {}
    for name, coins in pot.fees.items():
        account = accounts.get(name)
        if reason := why_cannot_pay(account, coins) if account else "INSUFFICIENT_FUNDS":
            reasons[name] = "HOUSE_CANNOT_PAY" if name == HOUSE_ACCOUNT else reason
        if account and _could_win_too_much(account, pot, house_loss_per_player):
            reasons[HOUSE_ACCOUNT] = "HOUSE_CANNOT_PAY"
    return reasons


def _could_win_too_much(account: Account, pot: Pot, house_loss_per_player: int) -> bool:
    """The house takes no seat where a win would carry a player past its loss for the day."""
    after_a_win = account.won_from_house + pot.fee
    return _plays_the_house(account, pot) and after_a_win > house_loss_per_player


def _plays_the_house(account: Account, pot: Pot) -> bool:
    return account.name != HOUSE_ACCOUNT and HOUSE_ACCOUNT in pot.payers


def check_same_pot(answer: Answer, pot: Pot) -> None:
    if answer.pot != pot:
        raise PotError(pot.match_id, "its pot has another fee or other payers")


def settle(books: Books, answer: Answer | None, ending: Ending) -> tuple[Books, Answer]:
    """Pays the ending's shares. A repeat of the ending that settled the pot changes nothing."""
    match_id = ending.pot.match_id
    if answer is None or answer.refusals:
        raise PotError(match_id, "it has no pot")
    check_same_pot(answer, ending.pot)
    _check_shares(ending)
    if answer.settlement == ending.settlement:
        return books, answer
    if answer.settlement:
        raise PotError(match_id, "it has been settled with another ending")
    return _pay(books, ending, answer.day), replace(answer, settlement=ending.settlement)


def _check_shares(ending: Ending) -> None:
    pot, shares = ending.pot, ending.settlement.shares
    if len(shares) != len(pot.payers) or min(shares) < 0 or sum(shares) != pot.fee * len(shares):
        raise PotError(pot.match_id, "its shares do not add up to its pot")
    if _by_account(pot.payers, shares) != (ending.payouts or pot.fees):
        raise PotError(pot.match_id, "its payouts are not its seats' shares")


def _pay(books: Books, ending: Ending, opened_on: date | None) -> Books:
    pot, shares = ending.pot, ending.settlement.shares
    kind = TransferKind.PAYOUT if ending.payouts else TransferKind.REFUND
    books = transfer(books, kind, _by_account(pot.payers, shares), pot.match_id)
    for name, coins in zip(pot.payers, shares, strict=True):
        account = books.accounts[name]
        from_house = coins - pot.fee if _plays_the_house(account, pot) else 0
        # A match belongs to the day whose limits admitted it. After midnight its fee is no longer
        # among the day's losses, so taking its share off them would raise the new day's limit.
        is_todays = opened_on is None or opened_on >= account.day
        paid = replace(
            account,
            in_pots=account.in_pots - pot.fee,
            lost=account.lost - (coins if is_todays else 0),
            won_from_house=account.won_from_house + (from_house if is_todays else 0),
        )
        books = books.with_account(paid)
    return books


def _by_account(payers: Sequence[str], by_seat: Sequence[int]) -> dict[str, int]:
    """Leaves out an account with nothing, since the ledger takes no entry of 0."""
    totals: dict[str, int] = {}
    for name, coins in zip(payers, by_seat, strict=True):
        if coins:
            totals[name] = totals.get(name, 0) + coins
    return totals
