from cardclash_proto.bus.v1.events_pb2 import MatchEnded
from cardclash_runtime.bus import subjects
from cardclash_runtime.bus.consumers import Consumers
from cardclash_runtime.bus.inbox import Inbox
from cardclash_runtime.settings import ServiceSettings
from tests.support.players import eventually
from tests.support.services import bus_of
from tests.support.stack import Servers


async def test_every_replica_notices_a_wiped_store_or_a_broken_connection():
    with Servers() as servers:
        async with bus_of(servers, "wallet") as bus, bus_of(servers, subjects.RESTORER) as restorer:
            inboxes = [Inbox(None, "wallet") for _ in range(2)]
            for inbox in inboxes:
                inbox.on(subjects.MATCH_ENDED, MatchEnded, None)
            replicas = [Consumers(bus, inbox, ServiceSettings()) for inbox in inboxes]

            async def interruptions():
                for replica in replicas:
                    await replica.check()
                return [inbox.interruptions for inbox in inboxes]

            async def is_back():
                return bus.client.stats["reconnects"] and bus.client.is_connected

            assert [await interruptions(), await interruptions()] == [[1, 1], [1, 1]]

            await restorer.client.jsm().delete_stream(subjects.STREAM)
            assert [await interruptions(), await interruptions()] == [[2, 2], [2, 2]]

            await bus.client.force_reconnect()
            await eventually(is_back)
            assert [await interruptions(), await interruptions()] == [[3, 3], [3, 3]]
