"""Loads and saves an account with the terms of its suspension."""

from collections.abc import Callable
from dataclasses import asdict, fields
from datetime import datetime

from sqlalchemy import bindparam, delete, func, insert, literal_column, select, update

from cardclash_gateway.admin.suspensions.model import Case, Terms
from cardclash_gateway.identity.model import no_such_player
from cardclash_gateway.identity.store import ACCOUNT_COLUMNS, account_of
from cardclash_gateway.tables import accounts, suspensions
from cardclash_runtime.database.connections import Database, Sql
from cardclash_runtime.database.statements import Precompiled

_is_the_account = accounts.c.id == bindparam("player_id")
_are_its_terms = suspensions.c.account_id == bindparam("player_id")
_LOCK = select(*ACCOUNT_COLUMNS, func.now().label("now")).where(_is_the_account).with_for_update()
_SAVE_ACCOUNT = update(accounts).where(_is_the_account)
_TERMS = select(*(suspensions.c[field.name] for field in fields(Terms))).where(_are_its_terms)
_DROP_TERMS = delete(suspensions).where(_are_its_terms)
_ADD_TERMS = insert(suspensions)
_WAITING = Precompiled(
    select(*suspensions.c["account_id", "waits_for"]).where(suspensions.c.waits_for.is_not(None))
)
_SERVED = Precompiled(
    select(suspensions.c.account_id)
    .where(suspensions.c.until <= func.now())
    .order_by(suspensions.c.until)
    .limit(literal_column("100"))
)


async def terms_of(sql: Sql, player_id: str) -> Terms | None:
    row = await sql.fetch_one(_TERMS, player_id=player_id)
    return None if row is None else Terms(*row)


async def change(
    db: Database, player_id: str, rule: Callable[[Case, datetime], Case]
) -> tuple[Case, Case]:
    """Under the account's lock. `rule` is given the database's time. Returns before and after."""
    async with db.transaction() as sql:
        if (row := await sql.fetch_one(_LOCK, player_id=player_id)) is None:
            raise no_such_player()
        before = Case(account_of(row), await terms_of(sql, player_id))
        if (after := rule(before, row.now)) != before:
            suspended_at = after.account.suspended_at
            await sql.execute(_SAVE_ACCOUNT, player_id=player_id, suspended_at=suspended_at)
            await sql.execute(_DROP_TERMS, player_id=player_id)
            if after.terms:
                await sql.execute(_ADD_TERMS, account_id=player_id, **asdict(after.terms))
    return before, after


async def waiting(sql: Sql) -> dict[str, str]:
    """The match that each waits for, by player."""
    return {row.account_id: row.waits_for for row in await sql.fetch(_WAITING)}


async def served(sql: Sql) -> list[str]:
    """Some of the players whose suspensions have reached their ends."""
    return [row.account_id for row in await sql.fetch(_SERVED)]
