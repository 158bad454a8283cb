import asyncio
import itertools
from contextlib import asynccontextmanager

import pytest
from nats.js.api import ClusterInfo, PeerInfo, SequenceInfo
from nats.js.manager import JetStreamManager
from prometheus_client import REGISTRY

from cardclash_proto.bus.v1.events_pb2 import MatchEnded, Pairing
from cardclash_runtime.bus import subjects
from cardclash_runtime.bus.consumers import Consumers
from cardclash_runtime.bus.inbox import Inbox
from cardclash_runtime.bus.outbox import Outbox, Relay
from cardclash_runtime.database.connections import Database
from cardclash_runtime.settings import ServiceSettings
from tests.support.players import WAIT_S, eventually
from tests.support.services import bus_of


async def test_every_replica_notices_a_wiped_store_or_a_broken_connection(servers):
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


async def test_a_relay_names_the_event_that_it_cannot_publish_until_it_can(servers):
    db = Database(servers.database_url("wallet"), "wallet", 1)
    async with bus_of(servers, "wallet") as bus, bus_of(servers, subjects.RESTORER) as restorer:
        inbox = Inbox(None, "wallet")
        inbox.on(subjects.MATCH_ENDED, MatchEnded, None)
        consumers, relay = (
            Consumers(bus, inbox, ServiceSettings()),
            Relay(Outbox(db, "wallet"), bus),
        )

        async def is_untroubled():
            await relay.sweep()
            return not relay.trouble

        await consumers.check()
        await restorer.client.jsm().delete_stream(subjects.STREAM)
        overdue = "INSERT INTO wallet.outbox VALUES (gen_random_uuid(), %s, '', 'yesterday')"
        servers.admin_sql(overdue, subjects.POT_SETTLED)
        await relay.sweep()
        assert relay.trouble.startswith(f"cannot publish {subjects.POT_SETTLED}: ")

        await consumers.check()
        await eventually(is_untroubled)
    await db.close()


async def test_every_copy_of_an_event_is_acknowledged_once_one_has_been_handled(servers):
    copies, handled = 200, []
    async with bus_of(servers, "wallet") as bus, bus_of(servers, "matchmaker") as matchmaker:
        consumer = subjects.STREAM, subjects.consumer("wallet", subjects.PAIRED)

        async def handle(pairings):
            handled.extend(pairings)

        async def none_is_left():
            info = await bus.client.jsm().consumer_info(*consumer)
            return info.num_pending + info.num_ack_pending == 0

        inbox = Inbox(None, "wallet")
        inbox.on(subjects.PAIRED, Pairing, handle)
        consumers = Consumers(bus, inbox, ServiceSettings())
        await consumers.check()
        body = Pairing(match_id="m").SerializeToString()
        for _ in range(copies):
            await matchmaker.client.jetstream().publish(subjects.PAIRED, body, timeout=60)

        running = asyncio.create_task(consumers.run(subjects.PAIRED))
        try:
            await eventually(none_is_left)
        finally:
            running.cancel()
        assert 0 < len(handled) < copies


@asynccontextmanager
async def only_bypasses(servers, handle):
    """A worker to which nothing comes from the stream, and a way to announce a match to it."""
    async with bus_of(servers, "match") as bus, bus_of(servers, "wallet") as wallet:

        async def announce(match_id):
            """Returns once NATS has passed it to whoever listens."""
            await bus.flush()
            body = Pairing(match_id=match_id).SerializeToString()
            await wallet.client.jetstream().publish(subjects.POT_OPENED, body, timeout=60)

        async def is_running():
            return consumers.subscriptions

        inbox = Inbox(None, "match")
        inbox.on(subjects.POT_OPENED, Pairing, handle)
        consumers = Consumers(bus, inbox, ServiceSettings())
        await consumers.check()
        running = asyncio.create_task(consumers.run(subjects.POT_OPENED))
        try:
            await eventually(is_running)
            await consumers.subscriptions.pop().unsubscribe()
            yield consumers, inbox, announce
        finally:
            running.cancel()
            async with bus_of(servers, subjects.RESTORER) as restorer:
                await restorer.client.jsm().delete_stream(subjects.STREAM)


async def check_during_an_election(consumers, monkeypatch):
    stream_info = JetStreamManager.stream_info

    async def leaderless(*arguments):
        """As a node answers for up to 12 s after another has come back from a split."""
        return (await stream_info(*arguments)).evolve(cluster=ClusterInfo(name="cluster"))

    with monkeypatch.context() as patch:
        patch.setattr(JetStreamManager, "stream_info", leaderless)
        await consumers.check()


async def next_of(handled):
    async with asyncio.timeout(WAIT_S):
        [pairing] = await handled.get()
    return pairing.match_id


async def test_events_come_over_core_nats_only_while_the_stream_has_no_leader(servers, monkeypatch):
    handled = asyncio.Queue()
    async with only_bypasses(servers, handled.put) as (consumers, _, announce):
        for match_id in ("first election", "second election"):
            await consumers.check()
            await announce("with a leader")
            await check_during_an_election(consumers, monkeypatch)
            await consumers.listen(False)
            await announce("while it stands aside")
            await consumers.listen(True)
            await announce(match_id)
            assert await next_of(handled) == match_id


async def test_an_election_brings_no_events_to_a_worker_that_stands_aside(servers, monkeypatch):
    handled = asyncio.Queue()
    async with only_bypasses(servers, handled.put) as (consumers, _, announce):
        for wanted, match_id in ((False, "aside"), (True, "back")):
            await consumers.listen(wanted)
            await check_during_an_election(consumers, monkeypatch)
            await announce(match_id)
        assert await next_of(handled) == "back"


ON_A_COPY_THAT_IS_BEHIND = {"cluster": ClusterInfo(leader="behind")}


@pytest.mark.parametrize(
    ("reported", "is_delivering", "is_stalled"),
    [
        ({"num_pending": 3437}, False, True),
        (ON_A_COPY_THAT_IS_BEHIND, False, True),
        ({"num_pending": 3437} | ON_A_COPY_THAT_IS_BEHIND, True, False),
        ({"cluster": ClusterInfo(leader="trailing")}, False, False),
        ({"num_pending": 3437, "num_ack_pending": 4000}, False, False),
        ({"num_pending": 3437, "push_bound": None}, False, False),
    ],
    ids=["at a gap", "behind", "busy", "idle", "held back by us", "nobody listens"],
)
async def test_events_come_over_core_nats_while_their_consumer_is_stalled(
    servers, monkeypatch, reported, is_delivering, is_stalled
):
    """The answers are those of a cluster of nats-server 2.9 whose one node stayed behind."""
    stream_info, consumer_info = JetStreamManager.stream_info, JetStreamManager.consumer_info
    copies = [PeerInfo(name="behind", lag=31), PeerInfo(name="trailing", lag=1)]
    deliveries = itertools.count()  # a stalled consumer still repeats what is unacknowledged
    places, handled = itertools.count(5001, is_delivering), asyncio.Queue()

    async def of_the_stream(*arguments):
        cluster = ClusterInfo(leader="leader", replicas=copies)
        return (await stream_info(*arguments)).evolve(cluster=cluster)

    async def of_the_consumer(*arguments):
        idle = {"num_pending": 0, "num_ack_pending": 0, "push_bound": True}
        delivered = SequenceInfo(consumer_seq=next(deliveries), stream_seq=next(places))
        return (await consumer_info(*arguments)).evolve(delivered=delivered, **idle | reported)

    async with only_bypasses(servers, handled.put) as (consumers, inbox, announce):
        with monkeypatch.context() as patch:
            patch.setattr(JetStreamManager, "stream_info", of_the_stream)
            patch.setattr(JetStreamManager, "consumer_info", of_the_consumer)
            await consumers.check()
            await announce("too soon to tell")
            await consumers.check()
            await consumers.check()
            assert inbox.interruptions == 1 + is_stalled
            assert REGISTRY.get_sample_value("cardclash_stalled_consumers") == is_stalled
            await announce("meanwhile")
            if is_stalled:
                assert await next_of(handled) == "meanwhile"
        await consumers.check()
        await announce("when it has recovered")
        await check_during_an_election(consumers, monkeypatch)
        await announce("last")
        assert await next_of(handled) == "last"


async def test_an_event_is_no_longer_set_aside_once_any_replica_has_handled_a_repeat(servers):
    async def fail(_):
        raise ValueError

    async def succeed(_):
        pass

    db = Database(servers.database_url("wallet"), "wallet", 1)
    failing, mended = Inbox(db, "wallet"), Inbox(db, "wallet")
    failing.on(subjects.PAIRED, Pairing, fail)
    mended.on(subjects.PAIRED, Pairing, succeed)
    repeated, other = (Pairing(match_id=id).SerializeToString() for id in "ab")
    await failing.deliver(subjects.PAIRED, [repeated, other])
    await mended.measure()
    assert REGISTRY.get_sample_value("cardclash_set_aside_events") == 2

    await mended.deliver(subjects.PAIRED, [repeated])
    await mended.measure()

    assert REGISTRY.get_sample_value("cardclash_set_aside_events") == 1
    assert servers.admin_sql("SELECT body FROM wallet.set_aside") == [(other,)]
    await db.close()
