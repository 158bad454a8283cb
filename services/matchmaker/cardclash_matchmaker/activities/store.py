"""The activities table, and the pieces of it that other stores build their statements from."""

import json
from collections.abc import Mapping, Sequence
from datetime import timedelta
from typing import Any

from sqlalchemy import (
    Boolean,
    Column,
    ColumnElement,
    Delete,
    Interval,
    Table,
    Text,
    any_,
    bindparam,
    case,
    delete,
    func,
    literal_column,
    select,
    update,
)
from sqlalchemy.dialects.postgresql import Insert, insert

from cardclash_cards.card_set import Counts
from cardclash_matchmaker.activities.model import PRESENT_S, Activity, Entrant
from cardclash_matchmaker.tables import activities
from cardclash_proto.bus.v1.events_pb2 import Pairing
from cardclash_runtime.database.connections import Row, Sql
from cardclash_runtime.database.statements import ID, Precompiled, Rows, SqlType, array

PURGED_AT_ONCE = 5000

# A constant in the text, which a prepared statement's plan can count on.
ONE: ColumnElement[int] = literal_column("1")
PLAYER_ID = bindparam("player", type_=ID)
PLAYER_IDS = array("players", ID)

JUST_GONE = func.now() - literal_column(f"interval '{PRESENT_S} s'", Interval)
IS_PRESENT = activities.c.seen_at > JUST_GONE
IS_WAITING = activities.c.match_id.is_(None)

ACTIVITY = (
    activities.c.player_id,
    activities.c.ticket_id,
    activities.c.lobby_id,
    activities.c.match_id,
)
ENTRANT = (activities.c.player_id, activities.c.name, activities.c.deck)


def activity_of(row: Row) -> Activity:
    return Activity(row.player_id, row.ticket_id, row.lobby_id, row.match_id)


def entrant_of(row: Row) -> Entrant:
    return Entrant(row.player_id, row.name, json.loads(row.deck) if row.deck else None)


def new_activities(**more_columns: SqlType) -> Rows:
    """Each row is `new_activity(…)` and then the further columns."""
    return Rows("new", id=ID, player_id=ID, name=Text, deck=Text, connected=Boolean, **more_columns)


def new_activity(id: str, entrant: Entrant, connected: bool) -> tuple[object, ...]:
    deck = json.dumps(dict(entrant.deck)) if entrant.deck else None
    return id, entrant.player_id, entrant.name, deck, connected


def beginning(new: Rows, id_column: Column[Any]) -> Insert:
    """Inserts the activities of those players who have none."""
    seen_at = case((new.c.connected, func.now()), else_=JUST_GONE)
    # In one order, so that two batches cannot wait for each other.
    rows = select(new.c.id, new.c.player_id, new.c.name, new.c.deck, seen_at).order_by(
        new.c.player_id
    )
    return (
        insert(activities)
        .from_select([id_column, *ENTRANT, activities.c.seen_at], rows)
        .on_conflict_do_nothing()
    )


def purging(table: Table, id_column: Column[Any]) -> Delete:
    """Deletes some of the rows whose ids are below the bind `before`, and in no activity."""
    before, old = bindparam("before", type_=ID), table.alias("old")
    in_use = select(id_column).where(id_column < before)
    unused = (
        select(old.c.id)
        .where(old.c.id < before, old.c.id.not_in(in_use))
        .order_by(old.c.id)
        .limit(literal_column(str(PURGED_AT_ONCE)))
    )
    return delete(table).where(table.c.id == any_(func.array(unused.scalar_subquery())))


_FIND = select(*ACTIVITY).where(activities.c.player_id == PLAYER_ID)
_LOCK = _FIND.with_for_update()


async def find(sql: Sql, player_id: str) -> Activity | None:
    row = await sql.fetch_one(_FIND, player=player_id)
    return activity_of(row) if row else None


_FIND_ALL = select(*ACTIVITY).where(activities.c.player_id == any_(PLAYER_IDS))


async def find_all(sql: Sql, player_ids: list[str]) -> dict[str, Activity]:
    return {r.player_id: activity_of(r) for r in await sql.fetch(_FIND_ALL, players=player_ids)}


_SEATS = Rows("seats", player_id=ID, name=Text, match_id=ID)
_BEGIN_IN_MATCHES = (
    insert(activities)
    .from_select(
        ["player_id", "name", "match_id", "seen_at"],
        select(_SEATS.table, func.now()).order_by(_SEATS.c.player_id),
    )
    .on_conflict_do_nothing()
    .returning(activities.c.player_id)
)
_TAKE_BACK = delete(activities).where(activities.c.match_id == any_(array("matches", ID)))


async def begin_in_matches(sql: Sql, pairings: Sequence[Pairing]) -> set[str]:
    """Returns the matches whose players were all free. Open those in the same transaction."""
    seats = [(p.id, p.name, pairing.match_id) for pairing in pairings for p in pairing.players]
    begun = {row.player_id for row in await sql.fetch(_BEGIN_IN_MATCHES, **_SEATS.bind(seats))}
    if short := {match_id for player_id, _, match_id in seats if player_id not in begun}:
        await sql.execute(_TAKE_BACK, matches=list(short))
    return {pairing.match_id for pairing in pairings} - short


async def lock(sql: Sql, player_id: str) -> Activity | None:
    row = await sql.fetch_one(_LOCK, player=player_id)
    return activity_of(row) if row else None


_LOCK_PRESENT = (
    select(*ENTRANT)
    .where(activities.c.player_id == any_(PLAYER_IDS), IS_PRESENT)
    .order_by(activities.c.player_id)
    .with_for_update()
)


async def lock_present(sql: Sql, player_ids: Sequence[str]) -> list[Entrant]:
    return [entrant_of(row) for row in await sql.fetch(_LOCK_PRESENT, players=list(player_ids))]


WAITS_WITH_DECK = (
    (activities.c.player_id == PLAYER_ID) & IS_WAITING & activities.c.deck.is_not(None)
)
_CHANGE_DECK = update(activities).where(WAITS_WITH_DECK).values(deck=bindparam("cards"))


async def change_deck(sql: Sql, player_id: str, deck: Counts) -> None:
    """Pairing holds the row's lock from reading the deck on, so it plays this or has gone first."""
    await sql.execute(_CHANGE_DECK, player=player_id, cards=json.dumps(dict(deck)))


_REPORTED = Rows("reported", player_id=ID, connected=Boolean)
_UNLOCKED = (
    select(activities.c.player_id)
    .where(activities.c.player_id == any_(_REPORTED.arrays["player_id"]), IS_WAITING)
    .with_for_update(skip_locked=True)
    .correlate(None)
)
_MARK_SEEN = Precompiled(
    update(activities)
    .where(activities.c.player_id == _REPORTED.c.player_id, activities.c.player_id.in_(_UNLOCKED))
    .values(
        seen_at=case(
            (_REPORTED.c.connected, func.now()), else_=func.least(activities.c.seen_at, JUST_GONE)
        )
    )
)


async def mark_seen(sql: Sql, connected: Mapping[str, bool]) -> None:
    await sql.execute(_MARK_SEEN, **_REPORTED.bind(connected.items()))


_ABSENT = (JUST_GONE - activities.c.seen_at) > bindparam("grace", type_=Interval)
_WAITING = Precompiled(
    select(
        activities.c.player_id, (activities.c.ticket_id.is_not(None) & _ABSENT).label("is_gone")
    ).where(IS_WAITING)
)


async def waiting(sql: Sql, grace_s: float) -> dict[str, bool]:
    """Each waiting player, and whether it is queued and has been away for longer than that."""
    rows = await sql.fetch(_WAITING, grace=timedelta(seconds=grace_s))
    return {row.player_id: row.is_gone for row in rows}


_LOCK_STILL_ABSENT = (
    select(activities.c.player_id)
    .where(activities.c.player_id == any_(PLAYER_IDS), activities.c.ticket_id.is_not(None))
    .where(IS_WAITING, activities.c.seen_at < JUST_GONE)
    .limit(1000)
    .with_for_update(skip_locked=True)
)


async def lock_queued_and_absent(sql: Sql, player_ids: list[str]) -> list[str]:
    return [row.player_id for row in await sql.fetch(_LOCK_STILL_ABSENT, players=player_ids)]
