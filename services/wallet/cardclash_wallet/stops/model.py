"""How a stop begins and ends. What it refuses is in `accounts.model`."""

from dataclasses import replace
from datetime import datetime, timedelta

from cardclash_wallet.accounts.model import FOR_GOOD
from cardclash_wallet.ledger.model import Account, Hold

MAX_DAYS = 3650


def exclude(account: Account, days: int | None, now: datetime) -> Account:
    """None is for good. An exclusion that ends later stays as it is."""
    until = FOR_GOOD if days is None else now + timedelta(days=days)
    return replace(account, excluded_until=max(until, account.excluded_until or until))


def hold(account: Account, reason: str, now: datetime) -> Account:
    """Holding again changes only the reason."""
    return replace(account, hold=Hold(account.hold.at if account.hold else now, reason))


def release(account: Account) -> Account:
    return replace(account, hold=None)
