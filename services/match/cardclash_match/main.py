"""Wires up the match service's two jobs. A process does either, or both."""

import asyncio
import secrets
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from functools import partial

import structlog

from cardclash_engine.randomness import SEED_BYTES
from cardclash_engine.table.commands import Abort
from cardclash_engine.table.events import EndReason
from cardclash_match import metrics
from cardclash_match.export.handlers import with_whole_logs
from cardclash_match.export.store import HOLDINGS
from cardclash_match.hosting.audience import Audience
from cardclash_match.hosting.handlers import Locator
from cardclash_match.hosting.host import Host
from cardclash_match.hosting.intake import Intake
from cardclash_match.hosting.journal import Journal
from cardclash_match.hosting.links import Links
from cardclash_match.hosting.live import LiveMatch
from cardclash_match.hosting.model import Load, load_of
from cardclash_match.hosting.placement import Placement
from cardclash_match.hosting.store import Store
from cardclash_match.hosting.takeovers import TakeOvers
from cardclash_match.hosting.timekeeper import Timekeeper
from cardclash_match.hosting.voids import Voids
from cardclash_match.logs.archive import Archive
from cardclash_match.logs.objects import open_objects
from cardclash_match.logs.replays import Replays
from cardclash_match.records.access import CONNECTIONS, LOCK_TIMEOUT_S, Access
from cardclash_match.records.audit.handlers import Audit
from cardclash_match.records.boards.handlers import Boards
from cardclash_match.records.boards.ranker import RANK_S, Ranker, measure_boards_lag
from cardclash_match.records.follower import Follower, measure_lag
from cardclash_match.records.handlers import History
from cardclash_match.records.ratings import rater
from cardclash_match.records.ratings.handlers import LookUps, Ratings
from cardclash_match.records.rebuild import Rebuilder
from cardclash_match.records.shared_replays import SharedReplays
from cardclash_match.sealing.handlers import seal_endings
from cardclash_match.settings import MatchSettings
from cardclash_match.venues.handlers import VenueFinder
from cardclash_proto.bus.v1 import calls_pb2, events_pb2
from cardclash_proto.bus.v1.spectators_pb2 import Watching
from cardclash_runtime.bus import subjects
from cardclash_runtime.bus.calls import Calls
from cardclash_runtime.database.connections import Database
from cardclash_runtime.service.life_cycle import Service, run_service, wait_for
from cardclash_runtime.service.personal import Holdings
from cardclash_runtime.settings import required

# One each for commits, claims and take-overs.
_WRITERS = 3
_TAKE_OVER_S = 1.0
_COMPARE_LOADS_S = 1.0
_LAST_WRITES_S = 2.0
_LAST_RECORDS_S = 1.0
# No reader waits for that long: a read sets off a round at once.
_BATCHES_PER_RECORDING = 4

log = structlog.get_logger()


async def serve(service: Service[MatchSettings], draw_seed: Callable[[], bytes]) -> None:
    settings = service.settings
    archive = Archive(open_objects(settings.archive_url) if settings.archive_url else None)
    replays = Replays(service.db, archive)
    # By every process, so that it is reported even when none keeps the records.
    service.every(settings.sweep_s, partial(measure_lag, service.db))
    service.every(settings.sweep_s, partial(measure_boards_lag, service.db))
    unrated = asyncio.Event()
    service.every(settings.sweep_s, partial(rater.measure_lag, service.db, unrated))
    seal_endings(service, replays, on_growth=unrated.set)
    Holdings(service.db, HOLDINGS, partial(with_whole_logs, archive)).answer_on(service.calls)
    async with AsyncExitStack() as jobs:
        on_ended = None
        if "records" in settings.match_jobs:
            follower = await jobs.enter_async_context(
                _keep_records(service, replays, archive, unrated)
            )
            on_ended = follower.wake
        if "hosting" in settings.match_jobs:
            await jobs.enter_async_context(_host_matches(service, replays, draw_seed, on_ended))
        await service.until_signalled()
    await service.finish_backend()


@asynccontextmanager
async def _host_matches(
    service: Service[MatchSettings],
    replays: Replays,
    draw_seed: Callable[[], bytes],
    on_ended: Callable[[], None] | None,
) -> AsyncIterator[None]:
    settings = service.settings
    now_s = asyncio.get_running_loop().time
    # Connections of its own, so that no number of players' queries can hold up a commit.
    writer = Database(required(settings.database_url, "database_url"), "match", _WRITERS)

    def load() -> Load:
        return load_of(service.lag_s, settings.overload_lag_s)

    store = Store(writer, service.outbox, service.id, lambda: load() if service.is_ready else None)
    await wait_for("a lease", store.take_lease)
    matches: dict[str, LiveMatch] = {}
    links = Links(service.bus, service.id, settings.stall_s, now_s)
    audience = Audience(matches, service.id, service.bus.publish, now_s)
    journal = Journal(store, matches, links.send, settings.commit_linger_s, on_ended, audience)
    host = Host(matches, journal, now_s, matches_move=settings.resumes)
    placement = Placement(store, load, service.listen, settings.stall_s)
    timekeeper = Timekeeper(host, journal, links, settings.stall_s, placement.all_are_overloaded)
    intake = Intake(host, store, links.announce_starts, settings, draw_seed)
    take_overs = TakeOvers(host, journal, store, links.ask_to_subscribe, settings, intake.arriving)

    service.inbox.on(subjects.POT_OPENED, events_pb2.Pairing, intake.start)
    service.inbox.on(subjects.PAIRED_FREE, events_pb2.Pairing, intake.start)
    Locator(service.db, replays).answer_on(service.calls)
    Voids(service.db).answer_on(service.calls)
    VenueFinder(service.db, replays).answer_on(service.calls)
    LookUps(service.db).answer_on(service.calls)

    metrics.start_endings_at_zero()
    metrics.LIVE.set_function(lambda: len(matches))
    metrics.WATCHED.set_function(audience.count_watched)
    await links.listen(host)
    await service.bus.subscribe(subjects.watching(service.id), Watching, audience.hear)
    service.spawn(audience.run(journal.hurry, journal.trouble))
    service.health.watch("commits", journal.trouble)
    service.spawn(journal.run())
    service.spawn(timekeeper.run())
    await service.start_backend()
    service.every(_TAKE_OVER_S, take_overs.take_over)
    service.every(_COMPARE_LOADS_S, placement.compare_with_others)
    if settings.resumes:
        await wait_for("the database", partial(store.offer_to_resume, True))
        if settings.lease_s >= settings.grace_s:
            log.warning("no match can resume after a crash: LEASE_S is not shorter than GRACE_S")

    yield

    await asyncio.sleep(2 * settings.batch_interval_s)  # for pairings that are already here
    await intake.close()
    if settings.resumes:
        await take_overs.wait_for_successor(service.hurried)
    else:
        await take_overs.close()
        while matches and not service.hurried.is_set():
            await asyncio.sleep(0.1)
        for match in matches.values():
            host.apply(match, Abort(EndReason.SERVER_RESTARTED))
    # If the database is away, the lease lapses and another worker does the same.
    with suppress(TimeoutError):
        async with asyncio.timeout(_LAST_WRITES_S):
            if settings.resumes:
                await take_overs.hand_over()
            else:
                await journal.hurry().wait()


@asynccontextmanager
async def _keep_records(
    service: Service[MatchSettings], replays: Replays, archive: Archive, unrated: asyncio.Event
) -> AsyncIterator[Follower]:
    settings = service.settings
    url = required(settings.database_url, "database_url")
    db = Database(url, "match", CONNECTIONS, LOCK_TIMEOUT_S)
    follower = Follower(db, _BATCHES_PER_RECORDING * settings.batch_interval_s)
    access = Access(db, follower)
    # Room of their own, so that calls waiting for history never crowd out a reconnect.
    calls = Calls(service.bus, settings.max_waiting_calls)
    History(access, replays).answer_on(calls)
    Ratings(access, replays).answer_on(calls)
    Audit(service.db, access, archive).answer_on(calls)
    SharedReplays(replays).answer_on(calls)
    ranker = Ranker(db)
    Boards(access, ranker).answer_on(calls)
    service.every(RANK_S, ranker.poll)
    calls.answer(calls_pb2.RebuildProgress, Rebuilder(access, archive).step)
    service.spawn(follower.run())
    service.spawn(rater.follow(access, archive, unrated))
    await calls.start()

    yield follower

    await calls.finish()
    # What starts next may be release 0.1.0, which has no follower.
    with suppress(TimeoutError):
        async with asyncio.timeout(_LAST_RECORDS_S):
            await follower.catch_up()


def _random_seed() -> bytes:
    return secrets.token_bytes(SEED_BYTES)


def main(draw_seed: Callable[[], bytes] = _random_seed) -> None:
    run_service("match", MatchSettings, partial(serve, draw_seed=draw_seed))
