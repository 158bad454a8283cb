"""A gateway's part in keeping an outage from costing a turn. The test plays the bus."""

import asyncio

import pytest

from cardclash_gateway.edge.clients import Client, Identity
from cardclash_gateway.play.links import Links
from cardclash_gateway.play.open_streams import OpenStreams
from cardclash_gateway.play.seats import Seats
from cardclash_proto.bus.v1.calls_pb2 import Location
from cardclash_proto.bus.v1.link_pb2 import Delivery, Summons, ToGateway
from cardclash_proto.v1.errors_pb2 import ERROR_REASON_UNAVAILABLE
from cardclash_proto.v1.play_pb2 import AttachRequest, Snapshot
from cardclash_runtime.errors import UnavailableError
from cardclash_stack.settings import Settings

CLIENT = Client(Identity("ann", "session", "Ann"), None, "")


class ScriptedBus:
    def __init__(self, frozen=""):
        self.meanwhile = lambda: None
        self._frozen = frozen

    async def subscribe(self, subject, kind, handle):
        self.receive = handle

    async def call(self, service, *rest):
        if service != self._frozen:
            return Location() if service == "match" else Snapshot()
        self.meanwhile()
        raise UnavailableError("the call went to a frozen replica")


def streams_on(bus):
    seats = Seats(bus, Links(bus, "gateway"), directory=None)
    return OpenStreams(bus, seats, Settings()), seats


async def test_commands_that_a_gap_may_have_swallowed_are_handed_back_at_once():
    bus, answers = ScriptedBus(), {}
    links = Links(bus, "gateway")
    await links.listen(deliver=None, resubscribe=lambda worker_id: None)
    for name, worker_id in (("answered", "w1"), ("lost", "w1"), ("elsewhere", "w2")):
        links.command(
            worker_id, name, "m", AttachRequest(), lambda e, n=name: answers.update({n: e})
        )
    bus.receive(ToGateway(worker_id="w1", number=2, answers=[{"id": 1}]))
    assert answers.pop("answered") is None
    assert {name: e.reason for name, e in answers.items()} == {"lost": ERROR_REASON_UNAVAILABLE}


@pytest.mark.parametrize("frozen", ["match", "matchmaker"])
async def test_a_summoned_player_gets_its_match_although_a_look_up_goes_unanswered(frozen):
    bus = ScriptedBus(frozen)
    streams, seats = streams_on(bus)

    def summon_and_show():
        seats.summoned(Summons(worker_id="worker", matches={"ann": "m"}))
        match = {"id": "m", "state": {"match_id": "m"}}
        seats.deliver(Delivery(player_id="ann", update={"match": match}))

    bus.meanwhile = summon_and_show
    async with asyncio.timeout(30), streams.open(CLIENT) as stream:
        assert (await stream.next()).updates[0].snapshot.match.id == "m"


@pytest.mark.parametrize("frozen", ["match", "matchmaker"])
async def test_an_unanswered_look_up_is_not_taken_for_an_empty_snapshot(frozen):
    streams, _ = streams_on(ScriptedBus(frozen))
    with pytest.raises(UnavailableError):
        async with streams.open(CLIENT):
            pass


@pytest.mark.parametrize("draining", [False, True])
async def test_leaving_a_gateway_that_drains_counts_as_being_cut_off(draining):
    streams, seats = streams_on(ScriptedBus())
    cut_offs = []
    seats.forget = lambda player, cut_off: cut_offs.append(cut_off)
    async with streams.open(CLIENT):
        streams.accepting = not draining
    assert cut_offs == [draining]
