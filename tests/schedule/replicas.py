"""The services' own code, with their periodic jobs left for the schedule to start."""

import asyncio
from functools import partial
from types import SimpleNamespace

import cardclash_matchmaker.main
import cardclash_wallet.main
from cardclash_match.hosting.handlers import Locator
from cardclash_match.hosting.host import Host
from cardclash_match.hosting.intake import Intake
from cardclash_match.hosting.journal import Journal
from cardclash_match.hosting.store import Store
from cardclash_match.hosting.takeovers import TakeOvers
from cardclash_match.hosting.voids import Voids
from cardclash_match.logs.archive import Archive
from cardclash_match.logs.replays import Replays
from cardclash_match.records.follower import record_endings
from cardclash_match.records.ratings.handlers import LookUps
from cardclash_proto.bus.v1.events_pb2 import Pairing
from cardclash_runtime.bus import subjects
from cardclash_runtime.bus.inbox import Inbox
from cardclash_runtime.bus.outbox import Outbox, Relay
from cardclash_runtime.ids import new_id
from cardclash_runtime.service.life_cycle import wait_for
from tests.schedule.scheduler import Process, ScheduledDatabase

_MAINS = {"wallet": cardclash_wallet.main, "matchmaker": cardclash_matchmaker.main}


class HandedOver(Exception):
    """A worker has drained, and exits."""


class Replica:
    """What a service's `serve` is given in place of the runtime's Service."""

    is_overloaded = False

    def __init__(self, service, number, world):
        self.service = service
        self.id = new_id()
        self.process = Process(f"{service}-{number}")
        self.settings = world.settings
        self.bus = world.network
        self.db = ScheduledDatabase(world.databases[service], world.scheduler, self.process)
        self.outbox = Outbox(self.db, service)
        self.inbox = Inbox(self.db, service)
        self.answers = {}
        self.calls = SimpleNamespace(answer=self._answer)
        self.jobs = {}
        self.serving = False
        self._world = world

    def _answer(self, kind, handle, carrier=None):
        self.answers[kind] = handle

    async def serve(self):
        await _MAINS[self.service].serve(self)

    def spawn(self, work):
        self._world.scheduler.start(self.process, "background", work)

    def every(self, interval_s, step):
        self.jobs[step.__qualname__] = step

    async def start_backend(self):
        self.inbox.interruptions += 1
        relay = Relay(self.outbox, self.bus)
        self.spawn(relay.run())
        self.every(None, relay.sweep)

    async def until_signalled(self):
        self.serving = True
        await asyncio.Event().wait()


class Worker(Replica):
    """A match worker without its links and timekeeper: the schedule moves its clocks."""

    def __init__(self, service, number, world):
        super().__init__(service, number, world)
        self.deposed = False  # its lease has been seen to be gone
        self._committing_deposed = False
        self._store = Store(self.db, self.outbox, self.id)
        matches = {}
        self.journal = Journal(self._store, matches, self._send, linger_s=3600)
        self.host = Host(matches, self.journal, world.clock.now_s, self.settings.resumes)

    async def serve(self):
        await wait_for("a lease", self._store.take_lease)
        intake = Intake(self.host, self._store, _ask_nobody, self.settings, self._world.draw_seed)
        self._take_overs = TakeOvers(
            self.host, self.journal, self._store, _ask_nobody, self.settings, intake.arriving
        )
        self._intake = intake
        self.inbox.on(subjects.POT_OPENED, Pairing, intake.start)
        self.inbox.on(subjects.PAIRED_FREE, Pairing, intake.start)
        Locator(self.db, Replays(self.db, Archive())).answer_on(self.calls)
        Voids(self.db).answer_on(self.calls)
        LookUps(self.db).answer_on(self.calls)
        await self.start_backend()
        if self.settings.resumes:
            await wait_for("the database", partial(self._store.offer_to_resume, True))
        self.jobs |= {"take over": self._take_overs.take_over, "commit": self.commit}
        self.jobs["record"] = partial(record_endings, self.db)
        await self.until_signalled()

    async def leave(self):
        await self._intake.close()
        await wait_for("the database", partial(self._store.offer_to_resume, False))
        await self._take_overs.hand_over()
        raise HandedOver

    async def commit(self):
        self.host.tick(self.host.now_s())
        self._committing_deposed = self.deposed
        await self.journal.flush()

    async def _send(self, mail):
        if self._committing_deposed:
            self._world.violations.append(f"fenced: {self.process.name} went on without a lease")
        for message in mail.values():
            self._world.players.receive(message)


async def _ask_nobody(seats):
    """Players find their matches by themselves: see `Players.play`."""
