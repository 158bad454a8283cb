import asyncio

import pytest
import uvloop

from cardclash_proto.bus.v1.calls_pb2 import Fates, GetFates, ListSetAside, SetAsideList
from cardclash_proto.v1.care_pb2 import ExcludeSelfRequest
from cardclash_runtime.bus import subjects
from cardclash_runtime.bus.calls import Calls
from cardclash_runtime.errors import NotUpgradedError, UnavailableError
from tests.support.players import WAIT_S
from tests.support.services import bus_of
from tests.support.stack import Servers


def test_a_socket_that_has_just_closed_is_an_outage_and_no_crash():
    async def use_dead_socket(servers):
        async with bus_of(servers, "gateway") as bus:
            with pytest.raises(UnavailableError):
                await bus.call("match", GetFates(), Fates)
            # As nats-py is between a failed write and its reader's finding the socket closed.
            client = bus.client
            for task in (client._reading_task, client._flusher_task):
                task.cancel()
                await asyncio.wait([task])
            client._transport._io_writer.transport.abort()
            await asyncio.sleep(0)
            assert client.is_connected

            await bus.send(subjects.GATEWAY_ALIVE, b"")
            with pytest.raises(UnavailableError):
                await bus.call("match", GetFates(), Fates)
            # As a consumer does when it has just failed to reach JetStream.
            bypass = await client.subscribe(subjects.POT_SETTLED)
            await bus.flush()
            await bypass.unsubscribe()
            client._pending_data_size = 0  # so that closing writes nothing

    with Servers() as servers:
        uvloop.run(use_dead_socket(servers))


async def test_half_a_message_from_a_connection_that_is_left_is_not_joined_to_the_next(servers):
    async with bus_of(servers, "matchmaker") as bus, bus_of(servers, "gateway") as gateway:
        client, is_back = bus.client, asyncio.Event()
        bus.on_reconnect.append(is_back.set)
        subscription = await client.subscribe(subjects.PRESENCE)
        await client.flush(WAIT_S)

        # It has arrived, and is read in the same pass of the loop in which the client leaves.
        half = f"MSG {subjects.PRESENCE} {subscription._id} 8\r\nhalf"
        client._transport._io_reader.feed_data(half.encode())
        await client.force_reconnect()
        await asyncio.wait_for(is_back.wait(), WAIT_S)
        await gateway.send(subjects.PRESENCE, b"whole")

        assert (await subscription.next_msg(WAIT_S)).data == b"whole"


async def test_a_replica_that_knows_only_the_carrier_sees_none_of_the_requests_fields(servers):
    seen = []

    async def list_set_aside(request, caller):
        seen.append(request)
        return SetAsideList()

    async with bus_of(servers, "gateway") as gateway, bus_of(servers, "wallet") as wallet:
        calls = Calls(wallet, max_waiting=1)
        calls.answer(ListSetAside, list_set_aside)
        await calls.start()
        # Its field 1 is the carrier's `redrive`.
        request = ExcludeSelfRequest(days=1)
        with pytest.raises(NotUpgradedError):
            await gateway.call("wallet", request, Fates, timeout_s=60, carrier=ListSetAside)
    assert seen == [ListSetAside()]
