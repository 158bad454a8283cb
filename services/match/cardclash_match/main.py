"""Wires up a match worker."""

import asyncio
import secrets
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from cardclash_engine.randomness import SEED_BYTES
from cardclash_engine.table.commands import Abort
from cardclash_engine.table.events import EndReason
from cardclash_match import metrics
from cardclash_match.hosting.host import Host
from cardclash_match.hosting.intake import Intake
from cardclash_match.hosting.journal import Journal
from cardclash_match.hosting.links import Links
from cardclash_match.hosting.live import LiveMatch
from cardclash_match.hosting.store import Store
from cardclash_match.hosting.timekeeper import Timekeeper
from cardclash_match.records.audit import Audit
from cardclash_match.records.history import History
from cardclash_match.records.progress import Rebuilder
from cardclash_match.settings import MatchSettings
from cardclash_proto.bus.v1 import calls_pb2, events_pb2
from cardclash_proto.v1 import history_pb2
from cardclash_runtime.bus import subjects
from cardclash_runtime.database.connections import Database
from cardclash_runtime.service.life_cycle import Service, run_service, wait_for
from cardclash_runtime.settings import required

# One each for commits, claims and take-overs.
_WRITERS = 3
_TAKE_OVER_S = 1.0
_LAST_WRITES_S = 2.0


async def serve(service: Service[MatchSettings], draw_seed: Callable[[], bytes]) -> None:
    settings, calls = service.settings, service.calls
    now_s = asyncio.get_running_loop().time
    # Connections of its own, so that no number of players' queries can hold up a commit.
    writer = Database(required(settings.database_url, "database_url"), "match", _WRITERS)
    store = Store(writer, service.outbox, service.id)
    await wait_for("a lease", store.take_lease)
    matches: dict[str, LiveMatch] = {}
    links = Links(service.bus, service.id, settings.stall_s, now_s)
    journal = Journal(store, matches, links.send, settings.commit_linger_s)
    host = Host(matches, journal, now_s)
    timekeeper = Timekeeper(host, journal, links, settings.stall_s, lambda: service.is_overloaded)
    intake = Intake(host, store, links.ask_to_subscribe, settings, draw_seed)
    history = History(service.db)

    service.inbox.on(subjects.POT_OPENED, events_pb2.Pairing, intake.start)
    service.inbox.on(subjects.PAIRED_FREE, events_pb2.Pairing, intake.start)
    calls.answer(calls_pb2.Locate, history.locate)
    calls.answer(calls_pb2.GetFates, history.fates)
    calls.answer(calls_pb2.RebuildProgress, Rebuilder(service.db).step)
    calls.answer(history_pb2.ListMatchesRequest, history.list_matches)
    calls.answer(history_pb2.GetMatchRequest, history.get_match)
    calls.answer(history_pb2.GetMatchLogRequest, history.get_log)
    calls.answer(history_pb2.GetProgressRequest, history.get_progress)
    calls.answer(history_pb2.GetLeaderboardRequest, history.leaderboard)
    Audit(service.db).answer_on(calls)

    metrics.start_endings_at_zero()
    metrics.LIVE.set_function(lambda: len(matches))
    await links.listen(host)
    service.spawn(journal.run())
    service.spawn(timekeeper.run())
    await service.start_backend()
    service.every(_TAKE_OVER_S, intake.take_over)
    await service.until_signalled()

    await asyncio.sleep(2 * settings.batch_interval_s)  # for pairings that are already here
    await intake.close()
    while matches and not service.hurried.is_set():
        await asyncio.sleep(0.1)
    for match in matches.values():
        host.apply(match, Abort(EndReason.SERVER_RESTARTED))
    # If the database is away, the lease lapses and another worker does the same.
    with suppress(TimeoutError):
        async with asyncio.timeout(_LAST_WRITES_S):
            await journal.hurry().wait()
    await service.finish_backend()


def _random_seed() -> bytes:
    return secrets.token_bytes(SEED_BYTES)


def main(draw_seed: Callable[[], bytes] = _random_seed) -> None:
    run_service("match", MatchSettings, partial(serve, draw_seed=draw_seed))
