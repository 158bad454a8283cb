"""A worker's lease and its writes. Each write is one statement that first checks the lease.

A primary key alone would not fence a stale worker, which could write past its successor's void.
Nothing here touches history or standings, so no lock on those can hold up a live match.
"""

from collections.abc import Callable, Collection, Iterable, Sequence
from datetime import datetime, timedelta

from sqlalchemy import (
    CTE,
    BigInteger,
    Boolean,
    ColumnElement,
    DateTime,
    Float,
    Integer,
    Interval,
    LargeBinary,
    Select,
    SmallInteger,
    Text,
    Update,
    any_,
    bindparam,
    case,
    delete,
    exists,
    func,
    literal_column,
    null,
    select,
    union,
    union_all,
    update,
)
from sqlalchemy.dialects.postgresql import insert

from cardclash_match.hosting.model import (
    EndingRow,
    Gap,
    Lease,
    Load,
    PersonRow,
    Silence,
    has_lost_commits,
)
from cardclash_match.logs.model import LogRow
from cardclash_match.tables import endings, live, log, outbox, unrecorded, void_orders, workers
from cardclash_runtime.bus import subjects
from cardclash_runtime.bus.outbox import Announcement, Outbox
from cardclash_runtime.database.clock import NOW_MS, is_before
from cardclash_runtime.database.connections import Database, Sql
from cardclash_runtime.database.statements import ID, Precompiled, Rows, array
from cardclash_runtime.ids import FIRST_ID

_WORKER = bindparam("worker", type_=ID)
_BATCH = bindparam("batch_number", type_=BigInteger)
_LOG_ROWS = Rows("appends", match_id=ID, seq=Integer, head=LargeBinary, events=LargeBinary)
_PLAYERS = Rows("players", match_id=ID, player_id=ID, name=Text)
_ENDINGS = Rows(
    "ends",
    match_id=ID,
    ended_at_ms=BigInteger,
    fee=BigInteger,
    game=Text,
    ending=Text,
    winners=Text,
    announcement=LargeBinary,
)
_EPOCH = literal_column("timestamptz 'epoch'", DateTime)
_MILLISECOND = literal_column("interval '1 ms'", Interval)
_TIMELINE = func.match.timeline()

# The lease check of a commit, which also renews the lease. It finds no row if the lease has been
# revoked, if this is the retry of a batch whose reply was lost, or if the database has failed over
# and may lack earlier commits. Then nothing is written.
_LEASE_CHECK = exists(
    update(workers)
    .where(
        workers.c.id == _WORKER,
        workers.c.batch + literal_column("1") == _BATCH,
        workers.c.timeline == _TIMELINE,
    )
    .values(renewed_at=func.now(), batch=_BATCH, load=bindparam("own_load", type_=SmallInteger))
    .returning(workers.c.id)
    .cte("lease")
    .select()
)
_PERSON = live.c.match_id, live.c.player_id, live.c.name
_OWN_LEASE = select(workers.c.id).where(workers.c.id == _WORKER)
_SILENT_SINCE = func.now() - bindparam("silent_for", type_=Interval)
_IS_HEARD = workers.c.renewed_at > _SILENT_SINCE
_TAKES_MATCHES = _IS_HEARD & workers.c.load.is_not(None)
_SUCCESSORS = select(workers.c.id).where(workers.c.id != _WORKER, workers.c.resumes, _IS_HEARD)


def _append_to_logs() -> CTE:
    rows = select(_LOG_ROWS.table).where(_LEASE_CHECK)
    return insert(log).from_select(log.c.keys(), rows).cte("appended")


def _end_matches() -> list[CTE]:
    ended = select(_ENDINGS.table).where(_LEASE_CHECK).cte("ended").c
    results = select(
        ended.match_id,
        _EPOCH + ended.ended_at_ms * _MILLISECOND,
        ended.fee,
        ended.game,
        ended.ending,
        func.string_to_array(ended.winners, literal_column("','")),
        ended.announcement,
    )
    # A match ends once, so its id serves as its announcement's.
    subject = literal_column(f"'{subjects.MATCH_ENDED}'", Text)
    events = select(ended.match_id, subject, ended.announcement)
    match_ids = select(ended.match_id)
    # As an array, so that the planner uses the key however few rows the table had when it looked.
    no_longer_live = live.c.match_id == any_(func.array(match_ids.scalar_subquery()))
    return [
        insert(endings).from_select(endings.c.keys(), results).cte("stored"),
        insert(outbox).from_select(["id", "subject", "body"], events).cte("announced"),
        delete(live).where(no_longer_live).cte("vacated"),
        insert(unrecorded).from_select(["match_id"], match_ids).cte("left_to_record"),
    ]


def _claim() -> Select[str, int]:
    """The log's first row is the claim: of two workers given the same pairing, one inserts it."""
    has_lease = exists(_OWN_LEASE.with_for_update(read=True, key_share=True))
    starts = select(_LOG_ROWS.table).where(has_lease).order_by(_LOG_ROWS.c.match_id)
    won = (
        insert(log)
        .from_select(log.c.keys(), starts)
        .on_conflict_do_nothing()
        .returning(log.c.match_id)
        .cte("won")
    )
    players = select(_PLAYERS.table, _WORKER).join(won, won.c.match_id == _PLAYERS.c.match_id)
    seated = insert(live).from_select([*PersonRow._fields, "worker_id"], players).cte("seated")
    return select(won.c.match_id, NOW_MS).add_cte(seated)


def _drawn_from(worker_ids: Select[str]) -> ColumnElement[str]:
    """One of them for each live match. Both of its seats draw the same."""
    draw = func.md5(func.concat(live.c.match_id, workers.c.id))
    return worker_ids.order_by(draw).limit(1).correlate(live).scalar_subquery()


def _owners_without_lease() -> CTE:
    """It hops along the index from one owner to the next, and so reads one row for each."""
    held = live.alias("held")
    lowest = select(held.c.worker_id).order_by(held.c.worker_id).limit(literal_column("1"))
    owners = select(lowest.scalar_subquery().label("id")).cte("owners", recursive=True)
    after = lowest.where(held.c.worker_id > owners.c.id).correlate(owners).scalar_subquery()
    owners = owners.union_all(select(after).where(owners.c.id.is_not(None)))
    has_lease = exists().where(workers.c.id == owners.c.id)
    return select(owners.c.id).where(owners.c.id.is_not(None), ~has_lease).cte("gone")


def _adopt() -> CTE:
    """Our share. Each other worker that takes matches comes for its own."""
    gone = select(_owners_without_lease())
    adopters = select(workers.c.id).where((workers.c.id == _WORKER) | _TAKES_MATCHES)
    # One adopter at a time, or two could each get one seat of the same match.
    is_alone = select(func.pg_try_advisory_xact_lock(func.hashtext("match.adopt")))
    return (
        update(live)
        .where(
            exists(gone),  # so that as a rule no plan reads a row
            live.c.worker_id == any_(func.array(gone.scalar_subquery())),
            _drawn_from(adopters) == _WORKER,
            exists(_OWN_LEASE),
            is_alone.scalar_subquery(),
        )
        .values(worker_id=_WORKER)
        .returning(*_PERSON)
        .cte("adopted")
    )


def _revoke_lease() -> Update:
    lapsed = (
        delete(workers)
        .where(workers.c.id == _WORKER, workers.c.batch == _BATCH)
        .returning(workers.c.id, workers.c.renewed_at, workers.c.timeline)
        .cte("lapsed")
    )
    return (
        update(live)
        .where(live.c.worker_id == lapsed.c.id, live.c.hosted_at.is_not(None))
        .values(hosted_at=lapsed.c.renewed_at, timeline=lapsed.c.timeline)
    )


def _hand_over() -> Update:
    """Spreads the matches over the successors. With none they are orphans, for whoever comes."""
    nobody: ColumnElement[str] = literal_column(f"'{FIRST_ID}'", ID)
    # Only a match that was being played here was hosted until now.
    was_hosted = live.c.match_id == any_(array("hosted", ID))
    own_timeline = select(workers.c.timeline).where(workers.c.id == _WORKER).scalar_subquery()
    return (
        update(live)
        .where(live.c.worker_id == _WORKER, exists(_OWN_LEASE))
        .values(
            worker_id=func.coalesce(_drawn_from(_SUCCESSORS), nobody),
            hosted_at=case((was_hosted, func.now()), else_=live.c.hosted_at),
            timeline=case((was_hosted, own_timeline), else_=live.c.timeline),
        )
    )


# Three forms of the commit, so that the most frequent ones bind no array that they do not need.
_RENEW = Precompiled(select(_LEASE_CHECK))
_APPEND = Precompiled(select(_LEASE_CHECK).add_cte(_append_to_logs()))
_APPEND_AND_END = Precompiled(select(_LEASE_CHECK).add_cte(_append_to_logs(), *_end_matches()))
_CLAIM = Precompiled(_claim())

_TAKE_LEASE = insert(workers).values(id=_WORKER, sends_public_views=True).on_conflict_do_nothing()
_REVOKE_LEASE = _revoke_lease()
# It writes, so it returns only once a synchronous standby has the commits that it reports.
_INSPECT_LEASE = (
    update(workers)
    .where(workers.c.id == _WORKER)
    .values(renewed_at=func.now())
    .returning(
        workers.c.batch,
        _TIMELINE.label("timeline"),
        func.array(
            select(live.c.match_id.cast(Text)).where(live.c.worker_id == _WORKER).scalar_subquery()
        ).label("match_ids"),
    )
)
_FOLLOW_TIMELINE = (
    update(workers).where(workers.c.id == _WORKER).values(timeline=bindparam("checked", type_=Text))
)
_ABANDON = (
    update(live)
    .where(live.c.worker_id == _WORKER)
    .values(hosted_at=null())
    .add_cte(delete(workers).where(workers.c.id == _WORKER).cte("given_up"))
)
_OFFER = (
    update(workers).where(workers.c.id == _WORKER).values(resumes=bindparam("offer", type_=Boolean))
)
_HAND_OVER = _hand_over()
_SILENT_WORKERS = Precompiled(
    select(workers.c.id, workers.c.batch).where(
        workers.c.id != _WORKER, is_before(workers.c.renewed_at, _SILENT_SINCE)
    )
)
_LOADS = Precompiled(select(workers.c.load).where(workers.c.id != _WORKER, _TAKES_MATCHES))
_ADOPT_ORPHANS = Precompiled(
    union(_adopt().select(), select(*_PERSON).where(live.c.worker_id == _WORKER))
)

_MATCH_IDS = any_(array("match_ids", ID))
_CLAIMED = select(log.c.match_id, NOW_MS).where(
    log.c.match_id == _MATCH_IDS, log.c.seq == 0, log.c.head == any_(array("heads", LargeBinary))
)
_GAPS = select(
    live.c.match_id,
    func.extract("epoch", func.now() - live.c.hosted_at).cast(Float).label("gap_s"),
    (live.c.timeline == _TIMELINE).label("is_of_this_timeline"),
).where(live.c.match_id == _MATCH_IDS, live.c.hosted_at.is_not(None))
_IS_UNREADABLE = live.c.match_id == any_(array("unreadable", ID))
_NOTE_UNREADABLE = (
    update(live)
    .where(live.c.worker_id == _WORKER, live.c.unreadable_since.is_(None) == _IS_UNREADABLE)
    .values(unreadable_since=case((_IS_UNREADABLE, func.now())))
)
_OWN_VOID_ORDERS = Precompiled(
    select(void_orders)
    .where(exists().where(live.c.match_id == void_orders.c.match_id, live.c.worker_id == _WORKER))
    .order_by(void_orders.c.match_id)
)
_MATCH_ID = bindparam("match", type_=ID)
_ORDER_VOID = (
    insert(void_orders)
    .values(match_id=_MATCH_ID, pairing=bindparam("body", type_=LargeBinary))
    .on_conflict_do_nothing()
)
_VOID_ORDER = select(void_orders.c.match_id).where(void_orders.c.match_id == _MATCH_ID)
_SINCE = func.min(live.c.unreadable_since).label("since")
_UNREADABLE = (
    select(live.c.match_id, _SINCE)
    .where(live.c.unreadable_since.is_not(None))
    .group_by(live.c.match_id)
    .order_by(_SINCE, live.c.match_id)
    .limit(bindparam("limit", type_=Integer))
)
# One statement, so that a match that ends meanwhile is found exactly once.
_LIVE_OR_ENDED = Precompiled(
    union_all(
        select(
            endings.c.match_id, endings.c.announcement, null().cast(ID).label("worker_id")
        ).where(endings.c.match_id == _MATCH_IDS),
        select(live.c.match_id, null().cast(LargeBinary), live.c.worker_id)
        .where(live.c.match_id == _MATCH_IDS)
        .distinct(),
    )
)


class LeaseLostError(Exception):
    """Another worker has taken over this one's matches."""


class CommitsLostError(Exception):
    """The database lacks what this worker has committed, and players may have seen."""


class Store:
    def __init__(
        self,
        db: Database,
        outbox: Outbox,
        worker_id: str,
        load: Callable[[], Load | None] = lambda: None,
    ) -> None:
        """Each commit tells the other workers the `load`, which is None if we take no matches."""
        self.db = db
        self._load = load
        self._outbox = outbox
        self._id = worker_id

    async def take_lease(self) -> None:
        await self.db.execute(_TAKE_LEASE, worker=self._id)

    async def claim(self, starts: Iterable[LogRow], people: Iterable[PersonRow]) -> dict[str, int]:
        """Write each match's start, unless it has one.

        Returns the matches that are now ours, each with the database's time in milliseconds.
        """
        binds = _LOG_ROWS.bind(starts) | _PLAYERS.bind(people)
        won = await self.db.fetch(_CLAIM, worker=self._id, **binds)
        return {row.match_id: row.now_ms for row in won}

    async def claimed(self, starts: Sequence[LogRow]) -> dict[str, int]:
        """What `claim` has won with these very starts, also when its reply was lost."""
        match_ids, heads = [row.match_id for row in starts], [row.head for row in starts]
        won = await self.db.fetch(_CLAIMED, match_ids=match_ids, heads=heads)
        return {row.match_id: row.now_ms for row in won}

    async def commit(
        self,
        batch: int,
        rows: Sequence[LogRow],
        ended: Sequence[EndingRow],
        hosted: Collection[str] = (),
    ) -> None:
        """All or nothing, and at most once for each `batch` number. It renews the lease.

        `hosted` are the matches in memory.
        """
        if ended:
            statement, binds = _APPEND_AND_END, _LOG_ROWS.bind(rows) | _ENDINGS.bind(ended)
        elif rows:
            statement, binds = _APPEND, _LOG_ROWS.bind(rows)
        else:
            statement, binds = _RENEW, {}
        load = self._load()
        lease = {"batch_number": batch, "own_load": None if load is None else int(load)}
        while not await self.db.value(statement, worker=self._id, **lease, **binds):
            # Copied first: a match that is claimed meanwhile would seem to be missing.
            if await self._is_committed(batch, set(hosted), {row.match_id for row in ended}):
                return
        self._outbox.hand_over(
            Announcement(row.match_id, subjects.MATCH_ENDED, row.announcement) for row in ended
        )

    async def _is_committed(self, batch: int, hosted: set[str], ending: set[str]) -> bool:
        """After a commit that wrote nothing. If False, it can now be tried again."""
        row = await self.db.fetch_one(_INSPECT_LEASE, worker=self._id)
        if row is None:
            raise LeaseLostError
        if has_lost_commits(Lease(row.batch, frozenset(row.match_ids)), batch, hosted, ending):
            await self.db.execute(_ABANDON, worker=self._id)
            raise CommitsLostError(
                "the database has lost commits, as in a fail-over to an asynchronous standby; "
                "this worker's matches are void: run `cardclash audit reconcile`"
            )
        await self.db.execute(_FOLLOW_TIMELINE, worker=self._id, checked=row.timeline)
        return bool(row.batch == batch)

    async def silent_workers(self, for_s: float) -> list[Silence]:
        silent_for = timedelta(seconds=for_s)
        rows = await self.db.fetch(_SILENT_WORKERS, worker=self._id, silent_for=silent_for)
        return [Silence(row.id, row.batch) for row in rows]

    async def revoke_lease(self, silence: Silence) -> None:
        """Unless that worker has committed again."""
        await self.db.execute(_REVOKE_LEASE, worker=silence.worker_id, batch_number=silence.batch)

    async def loads_of_others(self, heard_within_s: float) -> list[Load]:
        silent_for = timedelta(seconds=heard_within_s)
        rows = await self.db.fetch(_LOADS, worker=self._id, silent_for=silent_for)
        return [Load(row.load) for row in rows]

    async def adopt_orphans(self, heard_within_s: float) -> dict[str, dict[str, str]]:
        """Take our share of the matches of workers that have no lease.

        Returns every match that is ours, with its people's names by their ids.
        """
        ours: dict[str, dict[str, str]] = {}
        silent_for = timedelta(seconds=heard_within_s)
        for row in await self.db.fetch(_ADOPT_ORPHANS, worker=self._id, silent_for=silent_for):
            ours.setdefault(row.match_id, {})[row.player_id] = row.name
        return ours

    async def gaps(self, match_ids: Iterable[str], resuming: bool) -> dict[str, Gap]:
        """None may be resumed whose players may know the seed.

        Such a match was restored from a backup, or has had no worker since before a fail-over.
        """
        rows = await self.db.fetch(_GAPS, match_ids=list(match_ids))
        return {r.match_id: Gap(r.gap_s, resuming and bool(r.is_of_this_timeline)) for r in rows}

    async def note_unreadable(self, match_ids: Iterable[str]) -> None:
        """Of our matches, these and no others."""
        await self.db.execute(_NOTE_UNREADABLE, worker=self._id, unreadable=list(match_ids))

    async def void_orders(self) -> dict[str, bytes]:
        """The pairings of our matches that are to be voided."""
        rows = await self.db.fetch(_OWN_VOID_ORDERS, worker=self._id)
        return {row.match_id: row.pairing for row in rows}

    async def offer_to_resume(self, offer: bool) -> None:
        """Whether a worker that leaves may give its matches to this one."""
        await self.db.execute(_OFFER, worker=self._id, offer=offer)

    async def has_successor(self, heard_within_s: float) -> bool:
        silent_for = timedelta(seconds=heard_within_s)
        return bool(await self.db.fetch(_SUCCESSORS, worker=self._id, silent_for=silent_for))

    async def hand_over(self, hosted: Iterable[str], heard_within_s: float) -> None:
        """Give away all that is ours. Nothing more may be committed for any of it."""
        silent_for = timedelta(seconds=heard_within_s)
        await self.db.execute(
            _HAND_OVER, worker=self._id, hosted=list(hosted), silent_for=silent_for
        )


async def live_or_ended(
    sql: Sql, match_ids: Iterable[str]
) -> tuple[dict[str, str], dict[str, bytes]]:
    """Each live match's worker, and each ended one's announcement."""
    rows = await sql.fetch(_LIVE_OR_ENDED, match_ids=list(match_ids))
    return (
        {row.match_id: row.worker_id for row in rows if row.announcement is None},
        {row.match_id: row.announcement for row in rows if row.announcement is not None},
    )


async def order_void(sql: Sql, match_id: str, pairing: bytes) -> None:
    await sql.execute(_ORDER_VOID, match=match_id, body=pairing)


async def has_void_order(sql: Sql, match_id: str) -> bool:
    return bool(await sql.fetch(_VOID_ORDER, match=match_id))


async def unreadable_since(sql: Sql, limit: int) -> dict[str, datetime]:
    return {row.match_id: row.since for row in await sql.fetch(_UNREADABLE, limit=limit)}
