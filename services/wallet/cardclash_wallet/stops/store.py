"""Saves an account's stops. The caller holds its lock."""

from sqlalchemy import bindparam, insert, update

from cardclash_runtime.database.connections import Connection
from cardclash_wallet.ledger.model import Account
from cardclash_wallet.tables import accounts, exclusions

# Sets the columns that it is given.
_SAVE = update(accounts).where(accounts.c.account == bindparam("name"))
_RECORD = insert(exclusions)


async def save_exclusion(sql: Connection, account: Account) -> None:
    await sql.execute(_SAVE, name=account.name, excluded_until=account.excluded_until)
    await sql.execute(_RECORD, account=account.name, until=account.excluded_until)


async def save_hold(sql: Connection, account: Account) -> None:
    at, reason = (account.hold.at, account.hold.reason) if account.hold else (None, None)
    await sql.execute(_SAVE, name=account.name, held_at=at, hold_reason=reason)
