"""The JetStream stream, and the durable consumers that feed a service's inbox.

They are push consumers shared by a queue group: one event costs one message and its
acknowledgement, where a pull costs three round trips more.

While JetStream is away, as for an election that can take half a minute, a service listens to the
events' own subjects. What it misses that way is still in its sender's outbox. It does the same for
a consumer that has stalled, and there the services' sweeps make up for what it misses.
"""

import asyncio
from collections.abc import Awaitable, Callable, Collection
from datetime import datetime

import nats.errors
import structlog
from nats.aio.msg import Msg
from nats.aio.subscription import Subscription
from nats.js import api
from nats.js.errors import NotFoundError

from cardclash_runtime import metrics
from cardclash_runtime.batcher import Backlog
from cardclash_runtime.bus import subjects
from cardclash_runtime.bus.connection import Bus
from cardclash_runtime.bus.inbox import Inbox
from cardclash_runtime.errors import UnavailableError
from cardclash_runtime.settings import ServiceSettings

CHECK_S = 2.0
_ACK_WAIT_S = 4
_MAX_UNACKNOWLEDGED = 4000
# In Raft's entries. A healthy copy of a busy stream is often one or two behind.
_FAR_BEHIND = 10
# PostgreSQL is the truth, and the services' sweeps announce again whatever is dropped past these.
_KEEP_S = 3600
_KEEP_BYTES = 256 * 2**20

log = structlog.get_logger()


class Consumers:
    def __init__(self, bus: Bus, inbox: Inbox, settings: ServiceSettings) -> None:
        self._bus = bus
        self._inbox = inbox
        self._settings = settings
        self._manager = bus.client.jsm(timeout=2)
        self.subscriptions: list[Subscription] = []
        self._receivers: dict[str, Callable[[Msg], Awaitable[None]]] = {}  # by subject
        self._bypasses: dict[str, Subscription] = {}  # by subject
        # How far each consumer had got, of those that the last check found might be stuck.
        self._suspects: dict[str, int] = {}
        self._stalled: set[str] = set()
        self._is_listening = True
        # Of the last check, if it passed: our connection's number, and when each consumer was made.
        self._seen: tuple[int, list[datetime]] | None = None
        self.trouble = ""  # why the last check failed

    async def check(self) -> None:
        """Make whatever is missing, as after NATS's store was wiped, and measure the lag."""
        seen_before, self._seen = self._seen, None
        created = []
        suspects = {}
        try:
            cluster = (await self._require_stream()).cluster
            for subject in self._inbox.handlers:
                name = subjects.consumer(self._bus.service, subject)
                try:
                    info = await self._manager.consumer_info(subjects.STREAM, name)
                except NotFoundError:
                    info = await self._create(subject, name)
                created.append(info.created)
                if _may_be_stuck(info, cluster):
                    suspects[subject] = info.delivered.stream_seq if info.delivered else 0
                waiting = (info.num_pending or 0) + (info.num_ack_pending or 0)
                metrics.CONSUMER_LAG.labels(name).set(waiting)
        except nats.errors.Error as error:
            self.trouble = f"cannot consume events: {error}"
            await self._bypass(self._inbox.handlers)
            raise UnavailableError("JetStream is not answering") from error
        self.trouble = ""
        has_newly_stalled = self._find_stalled(suspects)
        # A stream that is electing its leader still answers questions, but takes no event.
        is_electing = cluster and not cluster.leader
        await self._bypass(self._inbox.handlers if is_electing else self._stalled)
        self._seen = self._bus.client.stats["reconnects"], created
        if self._seen != seen_before or has_newly_stalled:
            self._inbox.interruptions += 1

    def _find_stalled(self, suspects: dict[str, int]) -> bool:
        """Those that have not moved since the last check. Returns whether any of them is new."""
        stalled = {subject for subject, _ in suspects.items() & self._suspects.items()}
        new, self._stalled, self._suspects = stalled - self._stalled, stalled, suspects
        metrics.STALLED_CONSUMERS.set(len(stalled))
        for subject in new:
            log.warning("a consumer has stalled", subject=subject)
        return bool(new)

    async def _bypass(self, wanted: Collection[str]) -> None:
        """Take these subjects over core NATS, and no others."""
        client = self._bus.client
        for subject in self._inbox.handlers:
            receive = self._receivers.get(subject) if self._is_listening else None
            if subject not in wanted:
                if bypass := self._bypasses.pop(subject, None):
                    await bypass.unsubscribe()
            elif receive and subject not in self._bypasses and client.is_connected:
                group = subjects.consumer(self._bus.service, subject)
                self._bypasses[subject] = await client.subscribe(subject, group, receive)

    async def _require_stream(self) -> api.StreamInfo:
        try:
            return await self._manager.stream_info(subjects.STREAM)
        except NotFoundError:
            return await self._manager.add_stream(
                name=subjects.STREAM,
                subjects=[subjects.EVENTS],
                max_age=_KEEP_S,
                max_bytes=_KEEP_BYTES,
                num_replicas=self._settings.nats_stream_replicas,
            )

    async def _create(self, subject: str, name: str) -> api.ConsumerInfo:
        config = api.ConsumerConfig(
            name=name,
            durable_name=name,
            filter_subject=subject,
            deliver_subject=subjects.deliveries(self._bus.service, subject),
            deliver_group=name,
            ack_wait=_ACK_WAIT_S,
            max_ack_pending=_MAX_UNACKNOWLEDGED,
            # Past a cap an event would just stop coming, and it may carry a payout.
            max_deliver=-1,
        )
        return await self._manager.add_consumer(subjects.STREAM, config)

    async def run(self, subject: str) -> None:
        name = subjects.consumer(self._bus.service, subject)
        redeliveries = metrics.REDELIVERIES.labels(name)
        backlog: Backlog[bytes] = Backlog(self._settings.batch_interval_s)
        # For each event that is here, where to acknowledge each copy, by its place in the stream.
        # An event that was announced again is handled once, but any copy that is left
        # unacknowledged takes up one of the _MAX_UNACKNOWLEDGED places.
        held: dict[bytes, dict[int, str]] = {}

        async def take(message: Msg) -> None:
            # While the database is away, redeliveries of what is already here would pile up.
            if message.data not in held:
                held[message.data] = {}
                backlog.put(message.data)

        async def receive(message: Msg) -> None:
            metadata = message.metadata
            if metadata.num_delivered > 1:
                redeliveries.inc()
            await take(message)
            held[message.data][metadata.sequence.stream] = message.reply

        self._receivers[subject] = take
        deliveries = subjects.deliveries(self._bus.service, subject)
        self.subscriptions.append(await self._bus.client.subscribe(deliveries, name, receive))
        while True:
            bodies = await backlog.take()
            try:
                await self._inbox.deliver(subject, bodies)
            except UnavailableError:
                await asyncio.sleep(0.2)  # they come again, by redelivery or by a sweep
                for body in bodies:
                    del held[body]
            else:
                for reply in [reply for body in bodies for reply in held.pop(body).values()]:
                    await self._bus.send(reply, b"")

    async def listen(self, wanted: bool) -> None:
        self._is_listening = wanted
        for subscription in (*self.subscriptions, *self._bypasses.values()):
            await self._bus.client.set_interest(subscription, wanted)

    async def finish(self) -> None:
        """Leave new events to the other replicas."""
        self._receivers.clear()
        while self.subscriptions:
            await self.subscriptions.pop().unsubscribe()
        await self._bypass(())


def _may_be_stuck(consumer: api.ConsumerInfo, stream: api.ClusterInfo | None) -> bool:
    """Whether it is free to deliver, and has events waiting or cannot tell.

    A consumer reads its own node's copy of the stream. With nats-server 2.9 a copy can stay behind
    for good, or keep a gap that no consumer gets past, while the node answers as if all were well.
    """
    if not consumer.push_bound or (consumer.num_ack_pending or 0) >= _MAX_UNACKNOWLEDGED:
        return False
    copies = (stream and stream.replicas) or ()
    behind = [copy.name for copy in copies if (copy.lag or 0) >= _FAR_BEHIND]
    return bool(consumer.num_pending or (consumer.cluster and consumer.cluster.leader in behind))
