"""Accounts and books that show only what matters to a test."""

from datetime import date, timedelta

from hypothesis import settings

from cardclash_wallet.ledger.model import Account, Books

TODAY = date(2026, 3, 31)
TOMORROW = TODAY + timedelta(days=1)
ANA, BO, CY, HOUSE = "player:ana", "player:bo", "player:cy", "house"

seeded = settings(derandomize=True, deadline=None, database=None)

_FRESH = {
    "balance": 1000,
    "in_pots": 0,
    "day": TODAY,
    "lost": 0,
    "won_from_house": 0,
    "loss_limit": None,
    "later_loss_limit": None,
    "top_up_from": TODAY,
}


def account(name=ANA, **totals):
    return Account(name, **_FRESH | totals)


def books_of(*accounts):
    return Books({account.name: account for account in accounts})


def balances(books):
    return {name: account.balance for name, account in books.accounts.items()}


def moved(transfer):
    return {entry.account: entry.amount for entry in transfer.entries}
