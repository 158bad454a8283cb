"""Each match's row. Only these statements put a player into a match or take it out."""

from collections.abc import Collection, Mapping, Sequence
from datetime import datetime, timedelta

from sqlalchemy import (
    ColumnElement,
    Float,
    Integer,
    Interval,
    LargeBinary,
    Select,
    Text,
    any_,
    bindparam,
    delete,
    func,
    insert,
    null,
    select,
    update,
)

from cardclash_matchmaker.activities.model import Activity
from cardclash_matchmaker.activities.store import ACTIVITY, JUST_GONE, activity_of
from cardclash_matchmaker.lifecycle.model import Match, State
from cardclash_matchmaker.tables import activities, pairings
from cardclash_proto.bus.v1.events_pb2 import Pairing
from cardclash_runtime.batcher import MAX_BATCH
from cardclash_runtime.database.connections import Sql
from cardclash_runtime.database.statements import ID, Precompiled, Rows, array

_MATCH_ID = bindparam("match", type_=ID)
_MATCH_IDS = array("matches", ID)

_NEW = Rows("new", match_id=ID, pairing=LargeBinary)
_SEATED = Rows("seated", player_id=ID, match_id=ID)
_OPEN = Precompiled(
    insert(pairings)
    .from_select(["match_id", "pairing"], select(_NEW.table))
    .add_cte(
        update(activities)
        .where(activities.c.player_id == _SEATED.c.player_id)
        .where(activities.c.player_id == any_(_SEATED.arrays["player_id"]))
        .values(match_id=_SEATED.c.match_id)
        .cte("busy")
    )
)


async def add(sql: Sql, made: Sequence[Pairing]) -> None:
    seated = ((p.id, pairing.match_id) for pairing in made for p in pairing.players if p.id)
    new = ((pairing.match_id, pairing.SerializeToString()) for pairing in made)
    await sql.execute(_OPEN, **_SEATED.bind(seated), **_NEW.bind(new))


_CLOSE = Precompiled(
    delete(pairings)
    .where(pairings.c.match_id == any_(_MATCH_IDS))
    .returning(pairings.c.match_id)
    .add_cte(delete(activities).where(activities.c.match_id == any_(_MATCH_IDS)).cte("freed"))
)


async def close(sql: Sql, match_ids: Collection[str]) -> list[str]:
    """Frees their players. Returns the matches that were still open."""
    return [row.match_id for row in await sql.fetch(_CLOSE, matches=list(match_ids))]


_DELETE = delete(pairings).where(pairings.c.match_id == _MATCH_ID).returning(pairings.c.match_id)
# Nobody has asked after them since they were paired, so their absence counts only from now.
_WAIT_AGAIN = (
    update(activities)
    .where(activities.c.match_id == _MATCH_ID)
    .values(match_id=null(), seen_at=func.greatest(activities.c.seen_at, JUST_GONE))
    .returning(*ACTIVITY)
)


async def undo(sql: Sql, match_id: str) -> list[Activity]:
    """Its players, locked and waiting again. There are none if it was not open."""
    if not await sql.fetch(_DELETE, match=match_id):
        return []
    rows = await sql.fetch(_WAIT_AGAIN, match=match_id)
    return sorted(map(activity_of, rows), key=lambda activity: activity.player_id)


def _unlocked(condition: ColumnElement[bool]) -> Select[str]:
    """A locked row is being checked or closed. Waiting for it could deadlock with the closing."""
    ids = select(pairings.c.match_id).where(condition)
    return ids.with_for_update(skip_locked=True).correlate(None)


def _is_among(ids: Select[str]) -> ColumnElement[bool]:
    # As an array the subquery runs once, whatever the plan.
    return pairings.c.match_id == any_(func.array(ids.scalar_subquery()))


_SWEEP = bindparam("sweep", type_=Interval)
_DUE_AT = func.coalesce(pairings.c.next_check_at, pairings.c.at + _SWEEP)
_CLAIM = Precompiled(
    update(pairings)
    .where(_is_among(_unlocked(func.now() >= _DUE_AT).order_by(_DUE_AT).limit(MAX_BATCH)))
    .values(next_check_at=func.now() + _SWEEP)
    .returning(pairings.c.match_id, pairings.c.state, pairings.c.attempts)
)


async def claim_due(sql: Sql, sweep_s: float) -> list[Match]:
    """A batch that no other replica gets. Unless it is rescheduled it is due again in a sweep."""
    rows = await sql.fetch(_CLAIM, sweep=timedelta(seconds=sweep_s))
    return [Match(row.match_id, State(row.state), row.attempts) for row in rows]


_CHECKED = Rows("checked", id=ID, state=Text, attempts=Integer, wait=Interval)
_RESCHEDULE = Precompiled(
    update(pairings)
    .where(pairings.c.match_id == _CHECKED.c.id)
    .where(_is_among(_unlocked(pairings.c.match_id == any_(_CHECKED.arrays["id"]))))
    .values(
        state=_CHECKED.c.state,
        attempts=_CHECKED.c.attempts,
        next_check_at=func.now() + _CHECKED.c.wait,
    )
)


async def reschedule(sql: Sql, waits_s: Mapping[Match, float]) -> None:
    rows = ((m.id, m.state.value, m.attempts, timedelta(seconds=s)) for m, s in waits_s.items())
    await sql.execute(_RESCHEDULE, **_CHECKED.bind(rows))


_START_OVER = (
    update(pairings)
    .where(_is_among(_unlocked(pairings.c.next_check_at.is_not(None))))
    .values(next_check_at=null(), attempts=0)
)


async def forget_checks(sql: Sql) -> None:
    """Every match that is a sweep old is then due."""
    await sql.execute(_START_OVER)


_PAIRINGS = select(pairings.c.pairing).where(pairings.c.match_id == any_(_MATCH_IDS))


async def pairings_of(sql: Sql, match_ids: list[str]) -> list[Pairing]:
    rows = await sql.fetch(_PAIRINGS, matches=match_ids)
    return [Pairing.FromString(row.pairing) for row in rows]


_LONGEST_PAIRED = select(
    func.extract("epoch", func.now() - func.min(pairings.c.at)).cast(Float)
).where(pairings.c.state == State.PAIRED.value)


async def longest_paired_s(sql: Sql) -> float:
    """The age of the oldest match that is not known to have started."""
    return await sql.value(_LONGEST_PAIRED) or 0


_OLDER = (
    select(pairings.c.match_id, pairings.c.at)
    .where(pairings.c.at < func.now() - bindparam("age", type_=Interval))
    .order_by(pairings.c.at)
)


async def older_than(sql: Sql, age_s: float) -> dict[str, datetime]:
    """When each was paired, oldest first."""
    return {row.match_id: row.at for row in await sql.fetch(_OLDER, age=timedelta(seconds=age_s))}
