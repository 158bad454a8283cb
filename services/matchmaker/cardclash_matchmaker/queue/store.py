"""Tickets, with the activities that they stand for."""

from collections.abc import Collection, Iterable, Mapping
from datetime import timedelta

from sqlalchemy import (
    BigInteger,
    Float,
    Integer,
    Interval,
    SmallInteger,
    Text,
    any_,
    bindparam,
    delete,
    func,
    insert,
    literal,
    literal_column,
    null,
    select,
    true,
    tuple_,
    update,
)

from cardclash_matchmaker.activities.store import (
    ENTRANT,
    IS_PRESENT,
    IS_WAITING,
    ONE,
    PLAYER_ID,
    PLAYER_IDS,
    beginning,
    entrant_of,
    new_activities,
    new_activity,
    purging,
)
from cardclash_matchmaker.formats import Format
from cardclash_matchmaker.queue.model import (
    NO_REASON,
    Application,
    Candidate,
    Ended,
    QueuedAgain,
    RequestKey,
    Ticket,
)
from cardclash_matchmaker.tables import activities, relations, tickets
from cardclash_proto.v1.queue_pb2 import TICKET_STATE_MATCHED, TICKET_STATE_QUEUED
from cardclash_runtime.database.clock import NOW_MS
from cardclash_runtime.database.connections import Row, Sql
from cardclash_runtime.database.statements import ID, Precompiled, Rows
from cardclash_runtime.ids import unix_ms

MAX_CANDIDATES = 2000

TICKET = [c for c in tickets.c if c.name not in ("house_at", "cancel_asked", "rating")]

_IS_THE_TICKET = tickets.c.id == bindparam("ticket")
_REASON = bindparam("new_reason", type_=SmallInteger)
_HOUSE_AT = func.now() + bindparam("house_wait", type_=Interval)
_REVISE = update(tickets).values(revision=tickets.c.revision + ONE).returning(*TICKET)


def ticket_of(row: Row) -> Ticket:
    return Ticket(
        id=row.id,
        player_id=row.player_id,
        request_id=row.request_id,
        request_digest=row.request_digest,
        format=Format(row.game, row.mode, row.fee),
        state=row.state,
        reason=row.reason,
        match_id=row.match_id,
        revision=row.revision,
        queued_at_ms=unix_ms(row.queued_at),
    )


_KEYS = Rows("keys", player_id=ID, request_id=Text)
# Here and below, a lateral with a limit keeps the planner to the index.
_ISSUED = (
    select(*TICKET)
    .where(tickets.c.player_id == _KEYS.c.player_id, tickets.c.request_id == _KEYS.c.request_id)
    .limit(ONE)
    .lateral()
)
_FOR_REQUESTS = Precompiled(select(_ISSUED).select_from(_KEYS.table.join(_ISSUED, true())))


async def issued_for(sql: Sql, keys: Iterable[RequestKey]) -> list[Ticket]:
    return list(map(ticket_of, await sql.fetch(_FOR_REQUESTS, **_KEYS.bind(keys))))


_NEW = new_activities(
    request_id=Text,
    request_digest=BigInteger,
    game=Integer,
    mode=Integer,
    fee=Integer,
    rating=Integer,
)
_BEGUN = beginning(_NEW, activities.c.ticket_id).returning(activities.c.ticket_id).cte("begun")
_AS_ASKED = ("id", "player_id", "request_id", "request_digest", "game", "mode", "fee", "rating")
_ISSUE = Precompiled(
    insert(tickets)
    .from_select(
        [*_AS_ASKED, "state", "house_at"],
        select(*_NEW.c[_AS_ASKED], literal(TICKET_STATE_QUEUED), _HOUSE_AT).where(
            _NEW.c.id.in_(select(_BEGUN.c.ticket_id))
        ),
    )
    .returning(*TICKET)
)


async def issue(
    sql: Sql, by_ticket_id: Mapping[str, Application], house_wait_s: float
) -> list[Ticket]:
    """Only to the players who have no activity."""
    rows = (
        (
            *new_activity(ticket_id, a.entrant, a.connected),
            *(a.request_id, a.request_digest, a.format.game, a.format.mode, a.format.fee),
            a.rating,
        )
        for ticket_id, a in by_ticket_id.items()
    )
    issued = await sql.fetch(_ISSUE, house_wait=timedelta(seconds=house_wait_s), **_NEW.bind(rows))
    return list(map(ticket_of, issued))


_RATED = Rows("rated", id=ID, rating=Integer)
# A ticket that is locked is being paired or ended, and waiting for it could deadlock.
_UNLOCKED = (
    select(tickets.c.id)
    .where(tickets.c.id == any_(_RATED.arrays["id"]))
    .with_for_update(skip_locked=True)
    .correlate(None)
)
_ADD_RATINGS = Precompiled(
    update(tickets)
    .where(
        tickets.c.id == _RATED.c.id, tickets.c.id == any_(func.array(_UNLOCKED.scalar_subquery()))
    )
    .values(rating=_RATED.c.rating)
)


async def add_ratings(sql: Sql, by_ticket_id: Mapping[str, int]) -> None:
    await sql.execute(_ADD_RATINGS, **_RATED.bind(by_ticket_id.items()))


_HELD = select(tickets).where(tickets.c.id == activities.c.ticket_id).limit(ONE).lateral("held")
_SKIPPED = Rows("skipped", game=Integer, fee=Integer)
_POOLS = Rows("pools", game=Integer, mode=Integer, fee=Integer)
# Joined by commas. As a rule it is null, which costs less to read than an empty array.
_HAS_BLOCKED = (
    select(func.string_agg(relations.c.other_id.cast(Text), literal_column("','")))
    .where(relations.c.player_id == activities.c.player_id, relations.c.blocked)
    .label("has_blocked")
)
_QUEUED = (
    select(
        *ENTRANT,
        *_HELD.c["id", "game", "mode", "fee", "reason", "rating"],
        func.extract("epoch", func.now() - _HELD.c.queued_at).cast(Float).label("waited_s"),
        func.extract("epoch", _HELD.c.house_at - func.now()).cast(Float).label("house_due_in_s"),
        NOW_MS,
        _HAS_BLOCKED,
    )
    .select_from(activities.join(_HELD, true()))
    .where(IS_WAITING)
    .order_by(_HELD.c.queued_at, _HELD.c.id)
    .limit(literal_column(str(MAX_CANDIDATES)))
)
_NOT_SKIPPED = _QUEUED.where(tuple_(_HELD.c.game, _HELD.c.fee).not_in(select(_SKIPPED.table)))
_ALL_QUEUED = Precompiled(_NOT_SKIPPED)
# A player with no stream is passed over: its match would be played by the clock, for its fee.
_CANDIDATES = Precompiled(_NOT_SKIPPED.where(IS_PRESENT))
_LOCK_CANDIDATES = Precompiled(
    _QUEUED.where(
        IS_PRESENT, tuple_(*_HELD.c["game", "mode", "fee"]).in_(select(_POOLS.table))
    ).with_for_update(of=activities, skip_locked=True)
)


async def candidates(sql: Sql, skipping: Collection[Format]) -> list[Candidate]:
    """The oldest, but none with the game and fee of a format in `skipping`."""
    return await _read(sql, _CANDIDATES, _SKIPPED.bind((f.game, f.fee) for f in skipping))


async def all_queued(sql: Sql, skipping: Collection[Format]) -> list[Candidate]:
    """As `candidates`, but with those who seem to have no stream."""
    return await _read(sql, _ALL_QUEUED, _SKIPPED.bind((f.game, f.fee) for f in skipping))


async def lock_candidates(sql: Sql, pools: Collection[Format]) -> list[Candidate]:
    """The oldest in these pools. Those that another replica has locked are left to it."""
    return await _read(sql, _LOCK_CANDIDATES, _POOLS.bind((f.game, f.mode, f.fee) for f in pools))


async def _read(sql: Sql, query: Precompiled, binds: Mapping[str, object]) -> list[Candidate]:
    return [
        Candidate(
            ticket_id=row.id,
            entrant=entrant_of(row),
            format=Format(row.game, row.mode, row.fee),
            waited_s=row.waited_s,
            house_due_in_s=row.house_due_in_s,
            read_at_ms=row.now_ms,
            house_has_refused=row.reason != NO_REASON,
            has_blocked=frozenset(row.has_blocked.split(",") if row.has_blocked else ()),
            rating=row.rating,
        )
        for row in await sql.fetch(query, **binds)
    ]


_MATCHED = Rows("matched", id=ID, match_id=ID)
_MARK_MATCHED = Precompiled(
    _REVISE.where(
        tickets.c.id == _MATCHED.c.id, tickets.c.id == any_(_MATCHED.arrays["id"])
    ).values(state=TICKET_STATE_MATCHED, match_id=_MATCHED.c.match_id, reason=NO_REASON)
)


async def mark_matched(sql: Sql, match_ids_by_ticket: Mapping[str, str]) -> list[Ticket]:
    rows = await sql.fetch(_MARK_MATCHED, **_MATCHED.bind(match_ids_by_ticket.items()))
    return list(map(ticket_of, rows))


_FREED = (
    delete(activities)
    .where(activities.c.player_id == any_(PLAYER_IDS))
    .returning(activities.c.ticket_id)
    .cte("freed")
)
_END = _REVISE.where(
    tickets.c.id == any_(func.array(select(_FREED.c.ticket_id).scalar_subquery()))
).values(state=bindparam("new_state"), reason=_REASON, match_id=null())


async def end(sql: Sql, player_ids: list[str], how: Ended) -> list[Ticket]:
    rows = await sql.fetch(_END, players=player_ids, new_state=how.state, new_reason=how.reason)
    return list(map(ticket_of, rows))


_QUEUE_AGAIN = _REVISE.where(_IS_THE_TICKET).values(
    state=TICKET_STATE_QUEUED,
    match_id=null(),
    reason=_REASON,
    house_at=func.coalesce(_HOUSE_AT, tickets.c.house_at),
)


async def queue_again(sql: Sql, ticket_id: str, how: QueuedAgain) -> Ticket:
    wait = None if how.house_due_in_s is None else timedelta(seconds=how.house_due_in_s)
    [row] = await sql.fetch(_QUEUE_AGAIN, ticket=ticket_id, new_reason=how.reason, house_wait=wait)
    return ticket_of(row)


_ASK_TO_CANCEL = (
    update(tickets)
    .where(_IS_THE_TICKET, tickets.c.player_id == PLAYER_ID)
    .values(cancel_asked=True)
    .returning(*TICKET)
)
_CANCEL_ASKED = select(tickets.c.cancel_asked).where(_IS_THE_TICKET)


async def ask_to_cancel(sql: Sql, player_id: str, ticket_id: str) -> Ticket | None:
    row = await sql.fetch_one(_ASK_TO_CANCEL, player=player_id, ticket=ticket_id)
    return ticket_of(row) if row else None


async def cancel_was_asked(sql: Sql, ticket_id: str) -> bool:
    return bool(await sql.value(_CANCEL_ASKED, ticket=ticket_id))


_PURGE = purging(tickets, activities.c.ticket_id).returning(true())


async def purge(sql: Sql, before_id: str) -> int:
    return len(await sql.fetch(_PURGE, before=before_id))
