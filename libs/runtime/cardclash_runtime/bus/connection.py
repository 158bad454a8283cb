"""Core NATS: messages that may be lost, and calls between services."""

import asyncio
import math
import ssl
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, TypeAlias, TypeVar

import nats.errors
import structlog
from google.protobuf.message import DecodeError, Message
from nats.aio.msg import Msg
from nats.aio.subscription import Subscription

from cardclash_proto.bus.v1 import calls_pb2
from cardclash_runtime import metrics
from cardclash_runtime.bus import subjects
from cardclash_runtime.bus.client import Client
from cardclash_runtime.bus.denials import Denials
from cardclash_runtime.bus.hedging import first_answer
from cardclash_runtime.errors import NotUpgradedError, TooLargeError, UnavailableError, from_proto
from cardclash_runtime.ids import now_ms
from cardclash_runtime.settings import ServiceSettings, SettingsError, required, variable

CALL_TIMEOUT_S = 4.0

M = TypeVar("M", bound=Message)
# By the name of the type of message that each takes.
Handlers: TypeAlias = dict[str, tuple[type[Message], Callable[[Any], None]]]

log = structlog.get_logger()


class Bus:
    def __init__(self, service: str) -> None:
        self.service = service
        self.client = Client()
        self.on_reconnect: list[Callable[[], None]] = []
        # nats-py gives up for good after most errors from the server.
        self.closed = asyncio.Event()
        self.is_direct = False  # whether what is for a player goes only to its gateways
        self._last_complaint = ""
        self._denials = Denials()

    async def connect(self, settings: ServiceSettings) -> None:
        """Waits for as long as NATS is away."""
        self.is_direct = settings.direct_notices
        urls = [url.strip() for url in required(settings.nats_url, "nats_url").split(",")]
        try:
            ca_file = settings.nats_ca_file
            tls = ssl.create_default_context(cafile=ca_file) if ca_file else None
        except OSError as error:
            raise SettingsError(f"{variable('nats_ca_file')}: {error}") from None
        try:
            await self.client.connect(
                urls,
                name=f"cardclash-{self.service}",
                tls=tls,
                inbox_prefix=subjects.inbox_prefix(self.service),
                max_reconnect_attempts=-1,
                reconnect_time_wait=0.2,  # type: ignore[arg-type]
                ping_interval=1,
                max_outstanding_pings=4,
                # No buffer while disconnected, or stale commands would arrive after the outage.
                pending_size=0,
                skip_subject_validation=True,
                error_cb=self._complain,
                reconnected_cb=self._reconnected,
                closed_cb=self._closed,
            )
        except nats.errors.Error as error:
            raise SettingsError(f"{variable('nats_url')}: {error}") from None
        self._last_complaint = ""

    async def _complain(self, error: Exception) -> None:
        if self._denials.note(str(error), time.monotonic()):
            return
        # Once for each kind of trouble, not for each of five attempts a second.
        if type(error).__name__ != self._last_complaint:
            self._last_complaint = type(error).__name__
            log.warning("waiting for NATS", cause=str(error) or type(error).__name__)

    async def check_permissions(self) -> str:
        """What NATS denies us, if anything. Asks again for subscriptions that it has dropped."""
        trouble = self._denials.trouble(time.monotonic())
        if self._denials.has_lost_a_subscription and self.client.is_connected:
            await self.client.subscribe_again()
        return trouble

    async def _reconnected(self) -> None:
        log.info("NATS is back")
        self._last_complaint = ""
        for callback in self.on_reconnect:
            callback()

    async def _closed(self) -> None:
        self.closed.set()

    async def flush(self) -> None:
        """Give what has been sent a moment to reach NATS."""
        await asyncio.sleep(0)  # or nats-py's ping would overtake what has only just been published
        with suppress(nats.errors.Error):
            await self.client.flush(timeout=1)

    async def send(self, subject: str, data: bytes) -> None:
        """At most once. While NATS is away the message is dropped, as is one too large."""
        if len(data) > self.client.max_payload:
            log.error("a message too large for NATS was dropped", subject=subject, bytes=len(data))
            metrics.BUGS.inc()
        elif self.client.is_connected:
            with suppress(nats.errors.ConnectionReconnectingError):
                await self.client.publish(subject, data)

    async def publish(self, subject: str, message: Message) -> None:
        await self.send(subject, message.SerializeToString())

    async def publish_to_player(self, player_id: str, message: Message) -> None:
        subject = subjects.to_player(self.service, player_id, message.DESCRIPTOR.name)
        await self.publish(subject, message)

    async def subscribe(
        self, subject: str, kind: type[M], handle: Callable[[M], None], queue: str = ""
    ) -> Subscription:
        """A bug in `handle` closes the bus, and with it the process."""

        async def deliver(received: Msg) -> None:
            self._hand_on(received, kind, handle)

        return await self.client.subscribe(subject, queue=queue, cb=deliver)

    async def subscribe_for_player(self, player_id: str, handlers: Handlers) -> Subscription:
        async def deliver(received: Msg) -> None:
            if known := handlers.get(received.subject.rpartition(".")[2]):
                self._hand_on(received, *known)

        return await self.client.subscribe(subjects.to_player("*", player_id, "*"), cb=deliver)

    def _hand_on(self, received: Msg, kind: type[M], handle: Callable[[M], None]) -> None:
        try:
            message = kind.FromString(received.data)
        except DecodeError:
            log.error("unreadable message dropped", subject=received.subject)
            return
        try:
            handle(message)
        except Exception:
            log.exception("a handler failed", subject=received.subject)
            self.closed.set()

    async def call(
        self,
        service: subjects.ServiceName,
        request: Message,
        response: type[M],
        caller: calls_pb2.Caller | None = None,
        timeout_s: float = CALL_TIMEOUT_S,
        carrier: type[Message] | None = None,
        hedged: bool = False,
    ) -> M:
        """Ask any replica of `service`. Raises the ApiError that it answers with.

        A `hedged` call is repeated while it waits. That is for one which a whole batch waits on.

        Version 0.1.0 takes its share of every call, and counts one that it does not know as a bug.
        So a newer request travels on the subject of an older `carrier`, which must change nothing
        when it is empty.
        """
        carried = request.DESCRIPTOR.name if carrier else ""
        call = calls_pb2.Call(caller=caller, carried=carried)
        if carrier:
            call.carried_request = request.SerializeToString()
        else:
            call.request = request.SerializeToString()
        subject = subjects.call(service, (carrier or request).DESCRIPTOR.name)
        call.patience_ms = math.ceil(timeout_s * 1000)
        call.sent_at_ms.append(now_ms())
        deadline_s = time.monotonic() + timeout_s
        while True:
            data, limit = call.SerializeToString(), self.client.max_payload
            if len(data) > limit:
                raise TooLargeError(f"the request {request.DESCRIPTOR.name}", len(data), limit)
            ask, left_s = partial(self.client.request, subject, data), deadline_s - time.monotonic()
            try:
                answer = await (first_answer(ask, left_s) if hedged else ask(left_s))
            except nats.errors.Error as error:
                raise UnavailableError(f"the {service} service is not answering") from error
            reply = calls_pb2.Reply.FromString(answer.data)
            if not reply.clock_ms:
                break
            # We are still waiting, so the call was not late: the two clocks differ.
            call.sent_at_ms.append(reply.clock_ms)
        if reply.HasField("error"):
            raise from_proto(reply.error)
        if reply.carried != carried:
            raise NotUpgradedError(f"the {service} service is being upgraded")
        return response.FromString(reply.response)
