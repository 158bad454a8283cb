"""A gateway's part in keeping an outage from costing a turn. The test plays the bus."""

import asyncio
import weakref
from contextlib import suppress

import pytest

from cardclash_gateway.edge.clients import Client, Identity
from cardclash_gateway.play.links import Links
from cardclash_gateway.play.open_streams import OpenStreams
from cardclash_proto.bus.v1.calls_pb2 import Location
from cardclash_proto.bus.v1.link_pb2 import Summons, ToGateway
from cardclash_proto.v1.play_pb2 import Snapshot
from cardclash_runtime.errors import UnavailableError
from cardclash_stack.settings import Settings

CLIENT = Client(Identity("ann", "session", "Ann"), None, "")


class ScriptedBus:
    is_direct = False

    def __init__(self, frozen=""):
        self.meanwhile = lambda: None
        self._frozen = frozen
        self._handlers = {}

    async def subscribe(self, subject, kind, handle):
        self._handlers[kind] = handle

    def receive(self, message):
        self._handlers[type(message)](message)

    async def call(self, service, *rest):
        if service != self._frozen:
            return Location() if service == "match" else Snapshot()
        self.meanwhile()
        raise UnavailableError("the call went to a frozen replica")


async def streams_on(bus):
    links = Links(bus, "gateway", overload_lag_s=0.1)
    await links.listen()
    return OpenStreams(bus, links, Settings()), links


@pytest.mark.parametrize("second_takes_commands", [False, True])
async def test_a_worker_is_told_whether_commands_may_come_by_another_gateway(second_takes_commands):
    streams, links = await streams_on(ScriptedBus())
    async with streams.open(CLIENT, True), streams.open(CLIENT, second_takes_commands):
        links.subscribe(links.end.followers["ann"], "m", "w")
        [(_, mail)] = links.end.take_mail(0)
    assert [request.is_attached for request in mail.requests] == [second_takes_commands]


@pytest.mark.parametrize("frozen", ["match", "matchmaker"])
async def test_a_player_whose_worker_asks_gets_its_match_although_a_look_up_goes_unanswered(frozen):
    bus = ScriptedBus(frozen)
    streams, _ = await streams_on(bus)

    def ask_and_show():
        bus.receive(Summons(worker_id="worker", matches={"ann": "m"}))
        match = {"id": "m", "state": {"match_id": "m"}}
        delivery = {"player_id": "ann", "update": {"match": match}}
        bus.receive(ToGateway(worker_id="worker", number=1, deliveries=[delivery]))

    bus.meanwhile = ask_and_show
    async with asyncio.timeout(30), streams.open(CLIENT) as stream:
        assert (await stream.next()).updates[0].snapshot.match.id == "m"


@pytest.mark.parametrize("frozen", ["match", "matchmaker"])
async def test_an_unanswered_look_up_is_not_taken_for_an_empty_snapshot(frozen):
    streams, _ = await streams_on(ScriptedBus(frozen))
    with pytest.raises(UnavailableError):
        async with streams.open(CLIENT):
            pass


@pytest.mark.parametrize("draining", [False, True])
async def test_leaving_a_gateway_that_drains_counts_as_being_cut_off(draining):
    streams, links = await streams_on(ScriptedBus())
    cut_offs = []
    links.end.remove = lambda player, cut_off: cut_offs.append(cut_off)
    async with streams.open(CLIENT):
        streams.accepting = not draining
    assert cut_offs == [draining]


@pytest.mark.usefixtures("no_collector")
async def test_a_stream_that_could_not_be_opened_is_freed_without_waiting_for_the_collector():
    bus, alive = ScriptedBus("matchmaker"), []
    streams, links = await streams_on(bus)
    bus.meanwhile = lambda: alive.extend(map(weakref.ref, links.end.followers["ann"].streams))
    with suppress(UnavailableError):
        async with streams.open(CLIENT):
            pass
    assert [ref() for ref in alive] == [None]
