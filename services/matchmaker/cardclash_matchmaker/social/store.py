"""Requests and blocks, and each pair's XP of the day."""

from collections.abc import Mapping, Sequence
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Integer,
    Label,
    bindparam,
    delete,
    func,
    select,
    union,
)
from sqlalchemy.dialects.postgresql import insert

from cardclash_matchmaker.social.model import Pair, Relationship, Stance
from cardclash_matchmaker.tables import pair_xp, relations
from cardclash_runtime.database.connections import Row, Sql
from cardclash_runtime.database.statements import ID, Rows

_ME = bindparam("me", type_=ID)
_OTHER = bindparam("other", type_=ID)
_IS_MINE = (relations.c.player_id == _ME) & (relations.c.other_id == _OTHER)

# By a row's `blocked`, which is null where there is no row.
_STANCES = {None: Stance.NONE, False: Stance.ASKED, True: Stance.BLOCKED}


def both_stances(other: ColumnElement[Any], me: ColumnElement[Any] = _ME) -> list[Label[Any]]:
    return [
        select(relations.c.blocked)
        .where(relations.c.player_id == one, relations.c.other_id == towards)
        .label(name)
        for name, one, towards in (("mine", me, other), ("theirs", other, me))
    ]


def relationship_of(row: Row) -> Relationship:
    return Relationship(_STANCES[row.mine], _STANCES[row.theirs])


_RELATIONSHIP = select(*both_stances(_OTHER))


async def relationship(sql: Sql, me: str, other: str) -> Relationship:
    return relationship_of(await sql.fetch_one(_RELATIONSHIP, me=me, other=other))


_AFTER, _LIMIT = bindparam("after", type_=ID), bindparam("limit", type_=Integer)
_KNOWN = union(
    select(relations.c.other_id.label("id"))
    .where(relations.c.player_id == _ME, relations.c.other_id > _AFTER)
    .order_by(relations.c.other_id)
    .limit(_LIMIT),
    select(relations.c.player_id)
    .where(relations.c.other_id == _ME, relations.c.player_id > _AFTER, ~relations.c.blocked)
    .order_by(relations.c.player_id)
    .limit(_LIMIT),
).subquery("known")
_PAGE = select(_KNOWN.c.id, *both_stances(_KNOWN.c.id)).order_by(_KNOWN.c.id).limit(_LIMIT)


async def relationships(sql: Sql, me: str, after_id: str, limit: int) -> dict[str, Relationship]:
    """By the other's id, in order. Those who have only blocked me are left out."""
    rows = await sql.fetch(_PAGE, me=me, after=after_id, limit=limit)
    return {row.id: relationship_of(row) for row in rows}


_THEIRS = relations.alias("theirs")
_FRIENDS = select(relations.c.other_id).where(
    relations.c.player_id == _ME,
    ~relations.c.blocked,
    _THEIRS.c.player_id == relations.c.other_id,
    _THEIRS.c.other_id == _ME,
    ~_THEIRS.c.blocked,
)


async def friend_ids(sql: Sql, me: str) -> list[str]:
    return [row.other_id for row in await sql.fetch(_FRIENDS, me=me)]


_COUNT_OTHERS = select(func.count()).where(
    relations.c.player_id == _ME, relations.c.other_id != _OTHER
)


async def stances_towards_others(sql: Sql, me: str, other: str) -> int:
    return int(await sql.value(_COUNT_OTHERS, me=me, other=other))


_CLEAR = delete(relations).where(_IS_MINE)
_UNBLOCK = _CLEAR.where(relations.c.blocked)
_INSERT = insert(relations)
_SET = _INSERT.on_conflict_do_update(
    constraint=relations.primary_key, set_={"blocked": _INSERT.excluded.blocked}
)


async def set_stance(sql: Sql, me: str, other: str, stance: Stance) -> None:
    if stance is Stance.NONE:
        await sql.execute(_CLEAR, me=me, other=other)
    else:
        await sql.execute(_SET, player_id=me, other_id=other, blocked=stance is Stance.BLOCKED)


async def unblock(sql: Sql, me: str, other: str) -> None:
    await sql.execute(_UNBLOCK, me=me, other=other)


_PAIRS = Rows("pairs", low_id=ID, high_id=ID)
_XP_TODAY = select(pair_xp.c.xp).where(
    pair_xp.c.day == func.current_date(),
    pair_xp.c.low_id == _PAIRS.c.low_id,
    pair_xp.c.high_id == _PAIRS.c.high_id,
)
_EARNED = Rows("earned", low_id=ID, high_id=ID, xp=Integer)
_INSERT_XP = insert(pair_xp).from_select(["low_id", "high_id", "xp"], select(_EARNED.table))
_ADD_XP = _INSERT_XP.on_conflict_do_update(
    constraint=pair_xp.primary_key, set_={"xp": pair_xp.c.xp + _INSERT_XP.excluded.xp}
)
_PURGE_XP = delete(pair_xp).where(pair_xp.c.day < func.current_date())


async def xp_today(sql: Sql, pairs: Sequence[Pair]) -> list[int]:
    """Of those pairs that have earned any."""
    return [row.xp for row in await sql.fetch(_XP_TODAY, **_PAIRS.bind(pairs))]


async def add_xp(sql: Sql, earned: Mapping[Pair, int]) -> None:
    await sql.execute(_ADD_XP, **_EARNED.bind((*pair, xp) for pair, xp in earned.items()))


async def purge_xp(sql: Sql) -> None:
    await sql.execute(_PURGE_XP)
