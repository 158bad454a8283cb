"""Carries players' commands to the workers that own their matches."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Coroutine
from functools import partial
from typing import Any, TypeAlias

from google.protobuf.message import Message

from cardclash_gateway import metrics
from cardclash_gateway.edge import throttle
from cardclash_gateway.edge.clients import Client
from cardclash_gateway.edge.limits import Limits
from cardclash_gateway.edge.validation import parse, validate
from cardclash_gateway.notes.handlers import Notes
from cardclash_gateway.play.links import Links
from cardclash_gateway.play.streams import Stream
from cardclash_link.gateway_end import Answer
from cardclash_proto.bus.v1.calls_pb2 import Locate, Location
from cardclash_proto.v1.errors_pb2 import Error
from cardclash_proto.v1.play_pb2 import AttachRequest
from cardclash_runtime.bus.connection import Bus
from cardclash_runtime.errors import (
    ApiError,
    UnavailableError,
    from_proto,
    invalid,
    no_such_match,
    reason_name,
)
from cardclash_runtime.ids import now_ms
from cardclash_runtime.tracing.calls import Arrival, arrival
from cardclash_runtime.tracing.commands import CommandTraces, arrival_on_stream

_USUAL_COMMAND_BYTES = 128

# Leave the stream unread until it returns. A refusal costs as much as a command, so a flood has to
# wait in its own socket.
Rest: TypeAlias = Callable[[], Awaitable[object]]


class Commands:
    def __init__(
        self,
        bus: Bus,
        links: Links,
        limits: Limits,
        log_refusal: Callable[[Client, AttachRequest | None, str], None],
        notes: Notes,
        max_waiting: int,
        spawn: Callable[[Coroutine[Any, Any, None]], None],
    ) -> None:
        self._bus = bus
        self._links = links
        self._players = links.end.followers
        self._limits = limits
        self._max_waiting = max_waiting
        self._spawn = spawn
        self._log_refusal = log_refusal
        self._notes = notes
        self._traces = CommandTraces(partial(limits.may_trace, "command"))
        links.on_sending = self._traces.sending

    def from_stream(self, stream: Stream, data: bytes) -> Rest | None:
        request, work, arrived = None, throttle.COMMAND, arrival_on_stream()
        at_ms = now_ms()
        try:
            try:
                request = parse(data, AttachRequest)
            finally:
                self._limits.count(stream.client)
            validate(request)
            request.DiscardUnknownFields()
            answer = partial(self._answer, stream, request, at_ms)
            if not self._send(stream.client, request, answer, arrived):
                work = throttle.CALL
        except ApiError as error:
            metrics.REFUSALS.labels(error.reason).inc()
            self._answer(stream, request, at_ms, error.proto)
            if error.reason == "RATE_LIMITED":
                paid = self.charge(stream, _work_of(data))
                return partial(_rest_at_least, error.retry_after_s, paid)
        return self.charge(stream, max(work, _work_of(data)))

    def _answer(
        self, stream: Stream, request: AttachRequest | None, at_ms: int, error: Error | None
    ) -> None:
        if error:
            self._log_refusal(stream.client, request, reason_name(error.reason))
            self._note(stream.client, request, at_ms, error)
        stream.answer(request.id if request else 0, error)

    def _note(
        self, client: Client, request: AttachRequest | None, at_ms: int, error: Error
    ) -> None:
        if request:
            player_id, reason = client.identity.player_id, reason_name(error.reason)
            player = self._players.get(player_id)
            follows = (*player.subscriptions, player.last_ended) if player else ()
            self._notes.command_refused(player_id, request, reason, at_ms, follows)

    def charge(self, stream: Stream, work: float) -> Rest | None:
        payer, heavy = throttle.for_play(stream.client.identity.player_id), self._limits.throttle
        return None if heavy.allows(payer, work) else partial(heavy.pay_late, payer, work)

    async def unary(self, field: str, request: Message, client: Client) -> None:
        """`field` is the request's place in an AttachRequest."""
        wrapped, at_ms = AttachRequest(), now_ms()
        getattr(wrapped, field).CopyFrom(request)
        answered: asyncio.Future[Error | None] = asyncio.get_running_loop().create_future()

        def answer(error: Error | None) -> None:
            if error:
                self._note(client, wrapped, at_ms, error)
            if not answered.done():
                answered.set_result(error)

        if not self._send(client, wrapped, answer, arrival()):
            await self._limits.throttle.pay_late(
                throttle.for_play(client.identity.player_id), throttle.CALL
            )
        if error := await answered:
            raise from_proto(error)

    def _send(
        self, client: Client, request: AttachRequest, answer: Answer, arrived: Arrival | None
    ) -> bool:
        """False if the match has to be looked up first, which costs as much as a call."""
        if (kind := request.WhichOneof("command")) is None:
            raise invalid("command is required")
        if self._links.end.unanswered >= self._max_waiting:
            raise UnavailableError("too many commands are waiting for an answer")
        player_id, match_id = client.identity.player_id, getattr(request, kind).match_id
        player = self._players.get(player_id)
        if player and (subscription := player.subscriptions.get(match_id)):
            self._forward(subscription.worker_id, client, match_id, request, answer, arrived)
            return True
        self._spawn(self._locate_and_send(client, match_id, request, answer, arrived))
        return False

    async def _locate_and_send(
        self,
        client: Client,
        match_id: str,
        request: AttachRequest,
        answer: Answer,
        arrived: Arrival | None,
    ) -> None:
        caller = client.as_caller()
        try:
            location = await self._bus.call("match", Locate(match_id=match_id), Location, caller)
            if not location.match_id:
                raise no_such_match()
            if not location.worker_id:
                raise ApiError("MATCH_OVER", "the match has ended")
        except ApiError as error:
            answer(error.proto)
        else:
            self._forward(location.worker_id, client, match_id, request, answer, arrived)

    def _forward(
        self,
        worker_id: str,
        client: Client,
        match_id: str,
        request: AttachRequest,
        answer: Answer,
        arrived: Arrival | None,
    ) -> None:
        player_id, span_id = client.identity.player_id, 0
        if arrived and (
            traced := self._traces.begin(
                request, player_id, match_id, client.transport, arrived, answer
            )
        ):
            answer, span_id = traced.answered, traced.bus_span_id
        self._links.command(worker_id, player_id, match_id, request, answer, span_id)


def _work_of(data: bytes) -> float:
    return len(data) * throttle.BYTE if len(data) > _USUAL_COMMAND_BYTES else 0


async def _rest_at_least(wait_s: float, also: Rest | None) -> None:
    # uvloop's timers count whole milliseconds from the start of its turn, and can fire early.
    until_s = time.monotonic() + wait_s
    if also:
        await also()
    while (left_s := until_s - time.monotonic()) > 0:
        await asyncio.sleep(left_s + 0.001)
