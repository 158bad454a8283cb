"""Answers other services' calls."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

import structlog
from google.protobuf.message import Message
from nats.aio.msg import Msg
from nats.aio.subscription import Subscription

from cardclash_proto.bus.v1.calls_pb2 import Call, Caller, Reply
from cardclash_runtime import metrics
from cardclash_runtime.bus import subjects
from cardclash_runtime.bus.connection import CALL_TIMEOUT_S, Bus
from cardclash_runtime.errors import (
    ApiError,
    TooLargeError,
    UnavailableError,
    as_released,
    reason_number,
)
from cardclash_runtime.ids import now_ms
from cardclash_runtime.tracing import calls as tracing

M = TypeVar("M", bound=Message)

# Between hosts whose clocks are right.
_USUAL_SKEW_MS = 1000

log = structlog.get_logger()


def _seems_late(call: Call, clock_ms: int) -> bool:
    """A frozen process or a split can keep a call until long after its caller has given up.

    A Join that was carried out then would cost a fee for a match that nobody is waiting for.
    """
    return call.patience_ms > 0 and not any(
        -_USUAL_SKEW_MS <= clock_ms - sent_at_ms <= call.patience_ms
        for sent_at_ms in call.sent_at_ms
    )


class Calls:
    def __init__(self, bus: Bus, max_waiting: int) -> None:
        self._bus = bus
        self._max_waiting = max_waiting
        self._handlers: dict[str, tuple[type[Message], Callable[..., Awaitable[Message]]]] = {}
        self._carriers: dict[str, str] = {}  # subjects, by the request that they carry
        self._running: set[asyncio.Task[None]] = set()
        self.subscriptions: list[Subscription] = []

    def answer(
        self,
        kind: type[M],
        handle: Callable[[M, Caller], Awaitable[Message]],
        carrier: type[Message] | None = None,
    ) -> None:
        """See `Bus.call` for `carrier`."""
        service, name = self._bus.service, kind.DESCRIPTOR.name
        self._handlers[subjects.call(service, name)] = kind, handle
        if carrier:
            self._carriers[name] = subjects.call(service, carrier.DESCRIPTOR.name)

    async def start(self) -> None:
        # No wildcard: a replica must not be given the calls that only others can answer.
        for subject in self._handlers:
            self.subscriptions.append(
                await self._bus.client.subscribe(subject, self._bus.service, self._receive)
            )
        await self._bus.flush()  # or the service could say that it is ready before NATS knows

    async def finish(self) -> None:
        """Leave new calls to the other replicas, and answer those already here."""
        while self.subscriptions:
            await self.subscriptions.pop().unsubscribe()
        if self._running:
            await asyncio.wait(self._running, timeout=CALL_TIMEOUT_S)

    async def _receive(self, message: Msg) -> None:
        # The answer goes out with our rights, so a caller could otherwise have us announce for it.
        if not message.reply.startswith(subjects.INBOXES):
            log.error("a call with no inbox to answer to was dropped", subject=message.subject)
            return
        if len(self._running) >= self._max_waiting:
            busy = UnavailableError(f"the {self._bus.service} service is too busy", 1)
            await self._bus.publish(message.reply, Reply(error=busy.proto))
            return
        # nats-py runs one callback at a time.
        task = asyncio.create_task(self._reply(message))
        self._running.add(task)
        task.add_done_callback(self._running.discard)

    def _carried_by(self, subject: str, call: Call) -> str:
        # Not whatever it claims to carry: the right to one subject must not open the others.
        return call.carried if self._carriers.get(call.carried) == subject else ""

    async def _reply(self, message: Msg) -> None:
        context: dict[str, Any] = {"subject": message.subject}
        try:
            call = Call.FromString(message.data)
            if _seems_late(call, clock_ms := now_ms()):
                metrics.LATE_CALLS.inc()
                await self._bus.publish(message.reply, Reply(clock_ms=clock_ms))
                return
            context["request_id"] = call.caller.trace_id
            if call.caller.player_id:
                context["player_id"] = call.caller.player_id
            carried = self._carried_by(message.subject, call)
            subject = subjects.call(self._bus.service, carried) if carried else message.subject
            kind, handle = self._handlers[subject]
            with tracing.at_service(kind.DESCRIPTOR.name, call.caller):
                context |= tracing.for_the_log()
                request = kind.FromString(call.carried_request if carried else call.request)
                response = await handle(request, call.caller)
            reply = Reply(response=response.SerializeToString(), carried=carried)
            if (size := reply.ByteSize()) > (limit := self._bus.client.max_payload):
                log.error("an answer is too large for NATS", bytes=size, **context)
                metrics.BUGS.inc()
                reply = Reply(error=TooLargeError("the answer", size, limit).proto)
        except ApiError as error:
            log.debug("call refused", reason=error.reason, **context)
            reply = Reply(error=error.proto)
            if not call.patience_ms:  # so it came from release 0.1.0
                reply.error.reason = reason_number(as_released(error.reason))
        except Exception:
            # One request's bug must not take down the others'. An alert watches this counter.
            log.exception("a call failed", **context)
            metrics.BUGS.inc()
            reply = Reply(error=ApiError("INTERNAL", "the server has a bug").proto)
        await self._bus.publish(message.reply, reply)
