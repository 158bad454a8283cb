"""Searches the accounts, and keeps the record of staff's calls."""

from dataclasses import asdict
from datetime import datetime

from sqlalchemy import (
    BigInteger,
    Boolean,
    ColumnElement,
    Text,
    and_,
    bindparam,
    case,
    func,
    insert,
    literal_column,
    not_,
    or_,
    select,
    tuple_,
)

from cardclash_gateway.admin.model import AdminCall, FoundAccount, RecordedCall
from cardclash_gateway.identity.look_alikes import INVISIBLE_MARK, skeletons
from cardclash_gateway.identity.model import Role
from cardclash_gateway.identity.store import ACCOUNT_COLUMNS, LOOKS_ALIKE, account_of
from cardclash_gateway.tables import accounts, admin_calls, admin_outcomes
from cardclash_runtime.database.connections import Sql
from cardclash_runtime.database.statements import ID
from cardclash_runtime.ids import FIRST_ID
from cardclash_runtime.paging import MAX_KEY, Page


def _searchable(name: ColumnElement[str]) -> ColumnElement[str]:
    """Without what differs between two keyboards: case, width, composition and invisible parts."""
    visible = func.regexp_replace(name, f"{INVISIBLE_MARK.pattern}|[\u200c\u200d]", "", "g")
    plain = func.normalize(visible, literal_column("NFKC"))
    return func.lower(func.replace(plain, "’", "'"))


_NAME = bindparam("name", type_=Text)
_HAS_USERNAME = accounts.c.username_key == bindparam("username_key")
_RANK = case((_HAS_USERNAME, 0), else_=1).label("rank")
_FIND_ACCOUNTS = (
    select(*ACCOUNT_COLUMNS, _RANK)
    .where(
        or_(
            _HAS_USERNAME,
            LOOKS_ALIKE,
            accounts.c.subject == _NAME,
            _searchable(accounts.c.name) == select(_searchable(_NAME)).scalar_subquery(),
            and_(_NAME == "", accounts.c.role != Role.PLAYER.value),
        ),
        tuple_(_RANK, accounts.c.id)
        > tuple_(bindparam("after_rank", type_=BigInteger), bindparam("after_id", type_=ID)),
    )
    .order_by(_RANK, accounts.c.id)
    .limit(bindparam("limit"))
)

_RECORD_CALL = insert(admin_calls).returning(admin_calls.c.id)
_RECORD_OUTCOME = insert(admin_outcomes)
_METHOD = bindparam("method", type_=Text)
_RECORDED_CALLS = (
    select(admin_calls, admin_outcomes.c.outcome, admin_outcomes.c.player_id)
    .outerjoin(admin_outcomes, admin_outcomes.c.id == admin_calls.c.id)
    .where(
        admin_calls.c.id < bindparam("before_id"),
        admin_calls.c.at >= bindparam("since"),
        admin_calls.c.at < bindparam("until"),
        or_(admin_calls.c.changes, not_(bindparam("changes_only", type_=Boolean))),
        or_(admin_calls.c.method == _METHOD, _METHOD == ""),
    )
    .order_by(admin_calls.c.id.desc())
    .limit(bindparam("limit"))
)


async def find_accounts(sql: Sql, name: str, username_key: str, page: Page) -> list[FoundAccount]:
    """Those with that name, subject or username, or a look-alike. An empty name finds the staff."""
    rows = await sql.fetch(
        _FIND_ACCOUNTS,
        name=name,
        username_key=username_key,
        skeletons=list(skeletons(name)),
        after_rank=page.number or 0,
        after_id=page.id or FIRST_ID,
        limit=page.limit,
    )
    return [FoundAccount(row.rank, account_of(row)) for row in rows]


async def record_call(sql: Sql, call: AdminCall) -> int:
    call_id: int = await sql.value(_RECORD_CALL, **asdict(call) | {"role": call.role.value})
    return call_id


async def record_outcome(
    sql: Sql, call_id: int, outcome: str, player_id: str | None = None
) -> None:
    await sql.execute(_RECORD_OUTCOME, id=call_id, outcome=outcome, player_id=player_id)


async def recorded_calls(
    sql: Sql, since: datetime, until: datetime, page: Page, *, changes_only: bool, method: str
) -> list[RecordedCall]:
    """Newest first."""
    rows = await sql.fetch(
        _RECORDED_CALLS,
        before_id=MAX_KEY if page.number is None else page.number,
        since=since,
        until=until,
        changes_only=changes_only,
        method=method,
        limit=page.limit,
    )
    return [
        RecordedCall(
            id=row.id,
            at=row.at,
            call=AdminCall(row.caller, Role(row.role), row.method, row.changes, row.request),
            outcome=row.outcome,
            player_id=row.player_id,
        )
        for row in rows
    ]
