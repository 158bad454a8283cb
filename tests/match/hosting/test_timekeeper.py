"""A real timekeeper and real links, around one match. The test plays the bus and the clock."""

import asyncio
from types import SimpleNamespace

import pytest

from cardclash_engine.table.commands import Disconnect, StopClock
from cardclash_engine.table.events import OutageCause
from cardclash_match.hosting.links import Links
from cardclash_match.hosting.timekeeper import Timekeeper
from cardclash_proto.bus.v1.link_pb2 import GatewayAlive, ToGateway, ToWorker


class Worker:
    """Its match has just begun, and the player has not arrived."""

    def __init__(self):
        self.time_s = 100.0
        self.matches = {"m": SimpleNamespace(id="m", seat_of={"ann": 0}, origin_s=self.time_s)}
        self.applied, self.published, self._handlers = [], [], {}
        self.commit_s = 0
        self.links = Links(self, "worker", 1.5, self.now_s)
        self.timekeeper = Timekeeper(self, self, self.links, 1.5, lambda: False)

    def now_s(self):
        return self.time_s

    def absentees(self):
        return [(self.matches["m"], "ann")]

    def apply(self, match, command):
        self.applied.append(command)

    def _nothing(self, *arguments):
        pass

    handle = cut_off = tick = _nothing

    def hurry(self):
        self.time_s += self.commit_s
        saved = asyncio.Event()
        saved.set()
        return saved

    async def subscribe(self, subject, kind, handle):
        self._handlers[kind] = handle

    async def publish(self, subject, message):
        self.published.append(message)

    async def send(self, subject, data):
        probe = ToGateway.FromString(data)
        self.hear(ToWorker(number=probe.number + 1, echo=probe.probe))

    def hear(self, message, after_s=0):
        self.time_s += after_s
        message.gateway_id = "gateway"
        self._handlers[type(message)](message)


@pytest.fixture
async def worker():
    worker = Worker()
    await worker.links.listen(worker)
    return worker


OUTAGES = {
    "lost messages": lambda worker: worker.hear(ToWorker(number=5)),
    "stopped clocks": lambda worker: worker.timekeeper._stop(OutageCause.DATABASE),
}


@pytest.mark.parametrize("outage", OUTAGES)
@pytest.mark.parametrize(("later_s", "is_held"), [(12, True), (60, False)])
async def test_a_match_that_starts_soon_after_an_outage_waits(worker, outage, later_s, is_held):
    worker.hear(GatewayAlive())
    OUTAGES[outage](worker)
    worker.applied.clear()
    worker.hear(GatewayAlive(), after_s=later_s)
    await worker.timekeeper._ask_for_absentees(holds_lease=True)
    assert worker.applied == [Disconnect(0, cut_off=True)] * is_held


async def test_clocks_stop_on_a_new_worker_whose_only_gateway_is_draining(worker):
    worker.hear(ToWorker(number=1, requests=[{"subscribe": True}]))
    await worker.timekeeper._round()
    assert worker.applied == [StopClock(OutageCause.GATEWAYS, since_ms=0)]


@pytest.mark.parametrize(("frozen_s", "asks"), [(0, 1), (10, 0)])
async def test_a_worker_that_wakes_in_a_round_asks_for_no_player(worker, frozen_s, asks):
    worker.hear(GatewayAlive())
    worker.commit_s = frozen_s
    await worker.timekeeper._ask_for_absentees(holds_lease=await worker.timekeeper._round())
    assert len(worker.published) == asks
