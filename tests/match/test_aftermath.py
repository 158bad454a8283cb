"""Players who are still finding their way back after an outage. The test plays the bus."""

from types import SimpleNamespace

import pytest

from cardclash_engine.table.commands import Disconnect
from cardclash_engine.table.events import OutageCause
from cardclash_match.hosting.links import Links
from cardclash_match.hosting.timekeeper import Timekeeper
from cardclash_proto.bus.v1.link_pb2 import GatewayAlive, ToWorker


class Worker:
    """Real links and a real timekeeper, around one match whose player has not arrived."""

    def __init__(self):
        self.time_s = 100.0
        self.matches = {}
        self.applied, self.requests, self._handlers = [], [], {}
        self.links = Links(self, "worker", self.now_s)
        self.timekeeper = Timekeeper(self, None, self.links, 1.5, lambda: False)

    def now_s(self):
        return self.time_s

    def absentees(self):
        return [(SimpleNamespace(id="match", seat_of={"ann": 0}), "ann")]

    def apply(self, match, command):
        self.applied.append(command)

    async def subscribe(self, subject, kind, handle):
        self._handlers[kind] = handle

    async def publish(self, subject, message):
        pass

    def hear(self, message, after_s=0):
        self.time_s += after_s
        message.gateway_id = "gateway"
        self._handlers[type(message)](message)


@pytest.fixture
async def worker():
    worker = Worker()
    await worker.links.listen(lambda _, request: worker.requests.append(request), lambda _: None)
    worker.hear(GatewayAlive())
    return worker


OUTAGES = {
    "lost messages": lambda worker: worker.hear(ToWorker(number=5)),
    "stopped clocks": lambda worker: worker.timekeeper._stop(OutageCause.DATABASE),
}


@pytest.mark.parametrize("outage", OUTAGES)
@pytest.mark.parametrize(("later_s", "is_held"), [(12, True), (60, False)])
async def test_a_match_that_starts_soon_after_an_outage_waits(worker, outage, later_s, is_held):
    OUTAGES[outage](worker)
    worker.hear(GatewayAlive(), after_s=later_s)
    await worker.timekeeper._summon_absentees()
    assert worker.applied == [Disconnect(0, cut_off=True)] * is_held


@pytest.mark.parametrize(("later_s", "is_ours"), [(1, True), (10, False)])
async def test_a_stream_found_closed_after_a_gateways_stall_was_cut_off(worker, later_s, is_ours):
    worker.hear(ToWorker(number=1, lost=True))
    worker.hear(ToWorker(number=2, requests=[{"unsubscribe_cut_off": False}]), after_s=later_s)
    assert [request.unsubscribe_cut_off for request in worker.requests] == [is_ours]
