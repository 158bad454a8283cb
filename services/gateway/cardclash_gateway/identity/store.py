"""Loads and saves accounts."""

from collections.abc import Callable, Iterable
from datetime import datetime, timedelta
from typing import TypeAlias

from psycopg.errors import UniqueViolation
from sqlalchemy import (
    DateTime,
    Interval,
    Text,
    any_,
    bindparam,
    case,
    delete,
    func,
    literal_column,
    null,
    or_,
    select,
    update,
)
from sqlalchemy.dialects import postgresql
from sqlalchemy.dialects.postgresql import insert

from cardclash_gateway.identity.look_alikes import skeletons
from cardclash_gateway.identity.model import (
    EXPIRED_SESSION_LIFE,
    FORMER_LINK_LIFE,
    SIGN_IN_KEY_LIFE,
    Account,
    Credentials,
    FormerLink,
    Link,
    NewAccount,
    Role,
    WalletOpening,
    check_not_erased,
    link_digest,
    no_such_player,
)
from cardclash_gateway.tables import (
    accounts,
    former_links,
    renames,
    sessions,
    suspensions,
    welcomes,
)
from cardclash_runtime.batcher import MAX_BATCH
from cardclash_runtime.database.connections import Connection, Database, Row, Sql
from cardclash_runtime.database.statements import ID, Precompiled, Rows, array

# Of an account, given the database's time.
Change: TypeAlias = Callable[[Account, datetime], Account]


class TakenError(Exception):
    """Another account has that sign-in key, link or username, or one that looks like it."""


# Accounts

ACCOUNT_COLUMNS = tuple(c for c in accounts.c if c.name not in ("welcome", "username_skeletons"))
LOOKS_ALIKE = accounts.c.username_skeletons.overlap(array("skeletons", Text))

_BY_ID = select(*ACCOUNT_COLUMNS).where(accounts.c.id == bindparam("player_id"))
_BY_USERNAME = select(*ACCOUNT_COLUMNS).where(accounts.c.username_key == bindparam("key"))
_BY_SIGN_IN_KEY = Precompiled(
    select(*ACCOUNT_COLUMNS).where(accounts.c.sign_in_key == bindparam("key"))
)
_BY_LINK = select(*ACCOUNT_COLUMNS).where(
    accounts.c.subject == bindparam("subject"), accounts.c.issuer == bindparam("issuer")
)
_UNERASED = select(*ACCOUNT_COLUMNS).where(
    or_(accounts.c.id == bindparam("player_id"), accounts.c.username_key == bindparam("key")),
    accounts.c.erased_at.is_(None),
)
_NAMES = Precompiled(
    select(accounts.c.id, accounts.c.name).where(accounts.c.id == any_(array("player_ids", ID)))
)
_SUSPENDED = select(accounts.c.id).where(
    accounts.c.id == any_(array("player_ids", ID)), accounts.c.suspended_at.is_not(None)
)
_SUSPENSION_END = select(suspensions.c.until).where(
    suspensions.c.account_id == bindparam("player_id")
)
_ADD_ACCOUNT = Precompiled(
    insert(accounts)
    .values(
        id=bindparam("id"),
        name=bindparam("name"),
        username=bindparam("username"),
        username_key=bindparam("username_key"),
        username_skeletons=bindparam("username_skeletons"),
        password_hash=bindparam("password_hash"),
        sign_in_key=bindparam("sign_in_key"),
        welcome=bindparam("welcome"),
        issuer=bindparam("issuer"),
        subject=bindparam("subject"),
    )
    .returning(*ACCOUNT_COLUMNS)
)
_LOCK_ACCOUNT = _BY_ID.add_columns(func.now().label("now")).with_for_update()
# Sets the columns that it is given.
_SAVE_ACCOUNT = update(accounts).where(accounts.c.id == bindparam("player_id"))
_LOCK_SKELETON = select(func.pg_advisory_xact_lock(func.hashtext(bindparam("key", type_=Text))))
# A count and not a LIMIT, which would tempt the planner to read the table.
_LOOK_ALIKES = select(func.count()).where(LOOKS_ALIKE)


def account_of(row: Row) -> Account:
    """From a row that has the ACCOUNT_COLUMNS."""
    credentials = None
    if row.username is not None:
        credentials = Credentials(row.username, row.username_key, row.password_hash)
    return Account(
        id=row.id,
        name=row.name,
        created_at=row.created_at,
        credentials=credentials,
        sign_in_key=row.sign_in_key,
        role=Role(row.role),
        suspended_at=row.suspended_at,
        erased_at=row.erased_at,
        link=None if row.subject is None else Link(row.issuer, row.subject),
    )


def _found(row: Row | None) -> Account | None:
    return None if row is None else account_of(row)


def _credential_columns(credentials: Credentials | None) -> dict[str, object]:
    return {
        "username": credentials.username if credentials else None,
        "username_key": credentials.username_key if credentials else None,
        "username_skeletons": list(skeletons(credentials.username)) if credentials else None,
        "password_hash": credentials.password_hash if credentials else None,
    }


def _link_columns(link: Link | None) -> dict[str, object]:
    return {"issuer": link and link.issuer, "subject": link and link.subject}


async def _claim(sql: Sql, username: str) -> None:
    """Until the transaction ends, nobody else can take a username that looks like this one."""
    wanted = sorted(set(skeletons(username)))
    for skeleton in wanted:
        await sql.execute(_LOCK_SKELETON, key=f"username {skeleton}")
    if await sql.value(_LOOK_ALIKES, skeletons=wanted):
        raise TakenError


async def account_by_id(sql: Sql, player_id: str) -> Account | None:
    return _found(await sql.fetch_one(_BY_ID, player_id=player_id))


async def account_by_username(sql: Sql, username_key: str) -> Account | None:
    return _found(await sql.fetch_one(_BY_USERNAME, key=username_key))


async def account_by_sign_in_key(sql: Sql, sign_in_key: bytes) -> Account | None:
    return _found(await sql.fetch_one(_BY_SIGN_IN_KEY, key=sign_in_key))


async def account_by_link(sql: Sql, link: Link) -> Account | None:
    return _found(await sql.fetch_one(_BY_LINK, **_link_columns(link)))


async def unerased_account(
    sql: Sql, player_id: str | None, username_key: str | None
) -> Account | None:
    return _found(await sql.fetch_one(_UNERASED, player_id=player_id, key=username_key))


async def names_by_id(sql: Sql, player_ids: Iterable[str]) -> dict[str, str]:
    return {row.id: row.name for row in await sql.fetch(_NAMES, player_ids=list(player_ids))}


async def suspended_among(sql: Sql, player_ids: Iterable[str]) -> set[str]:
    """An erased account is a suspended one."""
    return {row.id for row in await sql.fetch(_SUSPENDED, player_ids=list(player_ids))}


_LOCK_UNERASED = (
    select(accounts.c.id)
    .where(accounts.c.id == any_(array("players", ID)), accounts.c.erased_at.is_(None))
    .order_by(accounts.c.id)
    .with_for_update(key_share=True)
)


async def lock_unerased(sql: Connection, *player_ids: str) -> set[str]:
    """So that nothing is added after an erasure, and what a player adds is counted one by one."""
    return {row.id for row in await sql.fetch(_LOCK_UNERASED, players=list(player_ids))}


async def suspension_end(sql: Sql, player_id: str) -> datetime | None:
    row = await sql.fetch_one(_SUSPENSION_END, player_id=player_id)
    return None if row is None else row.until


async def add_account(sql: Sql, new: NewAccount, wallet: WalletOpening) -> Account:
    """The account gets the id of the wallet that it awaits. Raises TakenError.

    With credentials it needs a transaction, or two look-alikes made at once could both get in.
    """
    if new.credentials:
        await _claim(sql, new.credentials.username)
    try:
        row = await sql.fetch_one(
            _ADD_ACCOUNT,
            id=wallet.player_id,
            name=new.name,
            sign_in_key=new.sign_in_key,
            welcome=wallet.with_grant,
            **_credential_columns(new.credentials),
            **_link_columns(new.link),
        )
    except UniqueViolation:
        raise TakenError from None
    return account_of(row)


async def change_account(db: Database, player_id: str, change: Change) -> Account | None:
    """Loads, changes and saves it under its row's lock, if it exists. Raises TakenError."""
    try:
        async with db.transaction() as sql:
            if (row := await sql.fetch_one(_LOCK_ACCOUNT, player_id=player_id)) is None:
                return None
            account = change(account_of(row), row.now)
            if account.credentials and row.username is None:
                await _claim(sql, account.username)
            await sql.execute(
                _SAVE_ACCOUNT,
                player_id=player_id,
                name=account.name,
                sign_in_key=account.sign_in_key,
                role=account.role.value,
                suspended_at=account.suspended_at,
                erased_at=account.erased_at,
                **_credential_columns(account.credentials),
                **_link_columns(account.link),
            )
    except UniqueViolation:
        raise TakenError from None
    return account


# Users whose linked accounts were erased

_EXCLUDED_UNTIL = bindparam("until", type_=DateTime(timezone=True))
_FORMER = {
    "excluded_until": _EXCLUDED_UNTIL,
    "kept_until": func.greatest(_EXCLUDED_UNTIL, func.now() + FORMER_LINK_LIFE),
}
_KEEP_FORMER_LINK = (
    insert(former_links)
    .values(digest=bindparam("key"), **_FORMER)
    .on_conflict_do_update(index_elements=[former_links.c.digest], set_=_FORMER)
)
_FORMER_LINK = select(former_links.c.excluded_until > func.now()).where(
    former_links.c.digest == bindparam("key")
)


async def keep_former_link(sql: Sql, link: Link, excluded_until: datetime | None) -> None:
    await sql.execute(_KEEP_FORMER_LINK, key=link_digest(link), until=excluded_until)


async def former_link(sql: Sql, link: Link) -> FormerLink | None:
    row = await sql.fetch_one(_FORMER_LINK, key=link_digest(link))
    return None if row is None else FormerLink(is_excluded=bool(row[0]))


# Renames

_PLAYER = bindparam("player", type_=ID)
_PAID_OFF_AT = select(renames.c.paid_off_at).where(renames.c.player_id == _PLAYER).scalar_subquery()
_DEBT = select(_PAID_OFF_AT, func.now())
_RENAMED = {"at": func.clock_timestamp(), "paid_off_at": bindparam("later")}
_NOTE_RENAME = (
    insert(renames)
    .values(player_id=_PLAYER, **_RENAMED)
    .on_conflict_do_update(index_elements=[renames.c.player_id], set_=_RENAMED)
)
_RENAME_OF = select(renames.c.at).where(renames.c.player_id == bindparam("player_id"))
_RENAMED_WITHIN = Precompiled(
    select(accounts.c.id, accounts.c.name)
    .join_from(renames, accounts, accounts.c.id == renames.c.player_id)
    .where(renames.c.at > func.now() - bindparam("period", type_=Interval))
)


async def rename(
    db: Database, player_id: str, name: str, charge: Callable[[datetime | None, datetime], datetime]
) -> None:
    """The name that it already has costs nothing, so that a repeat is safe."""
    async with db.transaction() as sql:
        if (row := await sql.fetch_one(_LOCK_ACCOUNT, player_id=player_id)) is None:
            raise no_such_player()
        account = account_of(row)
        check_not_erased(account)
        if account.name != name:
            [debt] = await sql.fetch(_DEBT, player=player_id)
            await sql.execute(_NOTE_RENAME, player=player_id, later=charge(*debt))
            await sql.execute(_SAVE_ACCOUNT, player_id=player_id, name=name)


async def was_renamed(sql: Sql, player_id: str) -> bool:
    return bool(await sql.fetch(_RENAME_OF, player_id=player_id))


async def renamed_within(sql: Sql, period: timedelta) -> dict[str, str]:
    return {row.id: row.name for row in await sql.fetch(_RENAMED_WITHIN, period=period)}


# Skeletons that an earlier version left out when it made an account, or left in when it erased one

_MENDED_AT_ONCE = 200
_STALE = (
    select(accounts.c.id, accounts.c.username)
    .where(accounts.c.username.is_(None) != accounts.c.username_skeletons.is_(None))
    .order_by(accounts.c.id)
    .limit(literal_column(str(_MENDED_AT_ONCE)))
    .with_for_update(key_share=True, skip_locked=True)
)
_MENDED = Rows("mended", id=ID, written=Text, folded=Text)
_MEND = (
    update(accounts)
    .where(accounts.c.id == _MENDED.c.id)
    .values(
        username_skeletons=case(
            (
                accounts.c.username.is_not(None),
                postgresql.array([_MENDED.c.written, _MENDED.c.folded]),
            )
        )
    )
)


async def mend_skeletons(db: Database) -> bool:
    """Mends some. False if none needed it."""
    async with db.transaction() as sql:
        if stale := await sql.fetch(_STALE):
            mended = ((row.id, *skeletons(row.username or "")) for row in stale)
            await sql.execute(_MEND, **_MENDED.bind(mended))
    return bool(stale)


# Welcome grants

_COUNT_SIGN_UP = Precompiled(
    insert(welcomes)
    .values(address=bindparam("address"))
    .on_conflict_do_update(
        index_elements=[welcomes.c.day, welcomes.c.address],
        set_={welcomes.c.accounts: welcomes.c.accounts + 1},
    )
    .returning(welcomes.c.accounts)
)
_AWAITED_WALLETS = Precompiled(
    select(accounts.c.id, accounts.c.welcome)
    .where(accounts.c.welcome.is_not(None))
    .limit(literal_column(str(MAX_BATCH)))
)
_NOTE_WALLETS_OPENED = Precompiled(
    update(accounts).where(accounts.c.id == any_(array("player_ids", ID))).values(welcome=null())
)


async def count_sign_up(sql: Sql, address: str) -> int:
    """Returns how many the address has made today, this one included."""
    today: int = await sql.value(_COUNT_SIGN_UP, address=address)
    return today


async def awaited_wallets(sql: Sql) -> list[WalletOpening]:
    return [WalletOpening(row.id, row.welcome) for row in await sql.fetch(_AWAITED_WALLETS)]


async def note_wallets_opened(sql: Sql, player_ids: Iterable[str]) -> None:
    await sql.execute(_NOTE_WALLETS_OPENED, player_ids=list(player_ids))


# Purging

_PURGES = (
    delete(former_links).where(former_links.c.kept_until < func.now()),
    delete(welcomes).where(welcomes.c.day < func.current_date()),
    delete(sessions).where(sessions.c.expires_at < func.now() - EXPIRED_SESSION_LIFE),
    update(accounts)
    .where(
        # As the partial index says it: a bind in place of the 0 would hide that from the planner.
        func.length(accounts.c.sign_in_key) > literal_column("0"),
        accounts.c.created_at < func.now() - SIGN_IN_KEY_LIFE,
    )
    .values(sign_in_key=null()),
)


async def purge(sql: Sql) -> None:
    for statement in _PURGES:
        await sql.execute(statement)
