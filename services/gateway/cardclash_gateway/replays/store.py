"""The links. One that is ended stays, as a record. A trigger ends those of an erased player."""

from datetime import timedelta

from sqlalchemy import BigInteger, bindparam, cast, func, insert, or_, select, tuple_, update

from cardclash_gateway.replays.model import Link
from cardclash_gateway.tables import accounts
from cardclash_gateway.tables import replay_links as links
from cardclash_runtime.database.connections import Sql
from cardclash_runtime.database.statements import ID
from cardclash_runtime.ids import LAST_ID
from cardclash_runtime.paging import MAX_KEY, Page

_COLUMNS = links.c["code", "player_id", "match_id", "shared_at"]
_MATCH = bindparam("match", type_=ID)
_IS_THEIRS = links.c.player_id == bindparam("player")
_IS_LIVE = links.c.ended_at.is_(None)
_SHARED_AT_MS = cast(func.floor(func.extract("epoch", links.c.shared_at) * 1000), BigInteger)

_TO_MATCH = select(*_COLUMNS).where(_IS_THEIRS, _IS_LIVE, links.c.match_id == _MATCH)
_PAGE = (
    select(*_COLUMNS)
    .where(_IS_THEIRS, _IS_LIVE, or_(_MATCH.is_(None), links.c.match_id == _MATCH))
    .where(
        tuple_(_SHARED_AT_MS, links.c.match_id)
        < tuple_(bindparam("before_ms", type_=BigInteger), bindparam("before_id", type_=ID))
    )
    .order_by(_SHARED_AT_MS.desc(), links.c.match_id.desc())
    .limit(bindparam("most"))
)
_OPENABLE = (
    select(*_COLUMNS)
    .join(accounts, accounts.c.id == links.c.player_id)
    .where(links.c.code == bindparam("code"), _IS_LIVE, accounts.c.suspended_at.is_(None))
)
_MADE_TODAY = select(func.count()).where(
    _IS_THEIRS, links.c.shared_at > func.now() - timedelta(days=1)
)
_ADD = insert(links).returning(*_COLUMNS)
_END = (
    update(links)
    .where(_IS_THEIRS, _IS_LIVE, links.c.match_id == _MATCH)
    .values(ended_at=func.now())
    .returning(links.c.match_id)
)


async def link_to(sql: Sql, player_id: str, match_id: str) -> Link | None:
    row = await sql.fetch_one(_TO_MATCH, player=player_id, match=match_id)
    return Link(*row) if row else None


async def page_of(sql: Sql, player_id: str, match_id: str | None, page: Page) -> list[Link]:
    rows = await sql.fetch(
        _PAGE,
        player=player_id,
        match=match_id,
        before_ms=MAX_KEY if page.number is None else page.number,
        before_id=page.id or LAST_ID,
        most=page.limit,
    )
    return [Link(*row) for row in rows]


async def openable(sql: Sql, code: str) -> Link | None:
    """None once it is ended, and while its player is suspended."""
    row = await sql.fetch_one(_OPENABLE, code=code)
    return Link(*row) if row else None


async def made_today(sql: Sql, player_id: str) -> int:
    return int(await sql.value(_MADE_TODAY, player=player_id))


async def add(sql: Sql, code: str, player_id: str, match_id: str) -> Link:
    [row] = await sql.fetch(_ADD, code=code, player_id=player_id, match_id=match_id)
    return Link(*row)


async def end(sql: Sql, player_id: str, match_id: str) -> bool:
    """Whether there was a link to end."""
    return bool(await sql.fetch(_END, player=player_id, match=match_id))
