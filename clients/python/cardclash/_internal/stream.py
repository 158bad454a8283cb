"""The one stream that a client holds open, and the commands that go with it."""

import asyncio
import logging
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeAlias

import grpc

from cardclash._internal.caller import Caller, Metadata
from cardclash._internal.gateways import Connection, task_is_cancelled
from cardclash.errors import (
    AuthenticationError,
    CardClashError,
    PermissionDeniedError,
    ServerError,
    from_reason,
    from_rpc,
    unreachable,
)
from cardclash.retry import backoff_s
from cardclash_proto.v1.account_pb2 import GetServerConfigRequest
from cardclash_proto.v1.account_pb2_grpc import AccountServiceStub
from cardclash_proto.v1.play_pb2 import Answer, AttachRequest, Update, Updates, WatchRequest
from cardclash_proto.v1.play_pb2_grpc import PlayServiceStub

log = logging.getLogger("cardclash")

_SILENCE_PAST_HEARTBEAT_S = 3.0
# A stream that lasted this long was no failure to connect, so the backoff starts afresh.
_STEADY_S = 2.0

# None if the time ran out.
_Reply: TypeAlias = Answer | CardClashError | None


class LostUpdateError(Exception):
    """An update does not follow from the last. A new stream starts with all that is true."""


class Stream:
    def __init__(
        self,
        caller: Caller,
        unary: bool,
        on_update: Callable[[Update], None],
        on_failure: Callable[[CardClashError], None],
    ) -> None:
        self.connected = False
        self.opened = 0  # how many streams have delivered their snapshot
        self._caller = caller
        self._unary = unary
        self._on_update = on_update
        self._on_failure = on_failure
        self._task: asyncio.Task[None] | None = None
        self._opening: asyncio.Future[CardClashError | None] | None = None
        self._silence_s = 0.0
        self._heard_at_s = time.monotonic()
        self._server_time_ms = 0
        self._watchdog: asyncio.TimerHandle | None = None
        self._reading: asyncio.Timeout | None = None
        self._last_id = 0
        self._unanswered: dict[int, tuple[AttachRequest, asyncio.Future[_Reply]]] = {}
        self._outgoing: asyncio.Queue[AttachRequest] | None = None

    def server_time_ms(self) -> float:
        """Behind by the last message's time on the way, so that waiting by it is never early."""
        return self._server_time_ms + (time.monotonic() - self._heard_at_s) * 1000

    async def open(self) -> None:
        """Returns once the first snapshot is in. From then on the stream reopens by itself."""
        self._caller.check_open()
        if self._task is None or self._task.done():
            self._opening = asyncio.get_running_loop().create_future()
            self._task = asyncio.create_task(self._run(), name="cardclash-stream")
        if self._opening and (error := await asyncio.shield(self._opening)):
            raise error

    async def close(self, why: CardClashError) -> None:
        task, self._task = self._task, None
        if task:
            task.cancel()
            self._give_up(why)
            await asyncio.wait([task])

    async def command(self, name: str, request: AttachRequest) -> None:
        """Returns once the command is durable. `name` is the unary call that does the same."""
        if not self._unary:
            return await self._caller.retry.run(lambda: self._ask(request))
        kind = request.WhichOneof("command") or ""
        await self._caller.call(PlayServiceStub, lambda s: getattr(s, name), getattr(request, kind))
        return None

    async def _ask(self, request: AttachRequest) -> None:
        if not self.connected:
            await self.open()
        loop, opened = asyncio.get_running_loop(), self.opened
        request.id = self._last_id = self._last_id + 1
        waiter: asyncio.Future[_Reply] = loop.create_future()
        self._unanswered[request.id] = request, waiter
        if self._outgoing:
            self._outgoing.put_nowait(request)
        timer = loop.call_later(self._caller.retry.attempt_s, self._answer, request.id, None)
        try:
            answer = await waiter
        finally:
            timer.cancel()
            self._unanswered.pop(request.id, None)
        if answer is None:
            # A gateway answers every command in less time, so this stream no longer carries them.
            if self.connected and self.opened == opened:
                self._stop_reading()
            raise unreachable(self._caller.gateways.address, "a command went unanswered")
        if isinstance(answer, CardClashError):
            raise answer
        if answer.HasField("error"):
            error = answer.error
            raise from_reason(error.reason, error.message, error.retry_after_ms / 1000)

    def _answer(self, command_id: int, answer: _Reply) -> None:
        asked = self._unanswered.pop(command_id, None)
        if asked and not asked[1].done():
            asked[1].set_result(answer)

    def _end_opening(self, error: CardClashError | None) -> None:
        if self._opening:
            self._opening.set_result(error)
            self._opening = None

    async def _run(self) -> None:
        try:
            if not self._silence_s:
                config = await self._caller.call(
                    AccountServiceStub,
                    lambda s: s.GetServerConfig,
                    GetServerConfigRequest(),
                    authenticated=False,
                )
                self._silence_s = config.heartbeat_ms / 1000 + _SILENCE_PAST_HEARTBEAT_S
            await self._caller.retry.run(self._hold_first)
            await self._keep_reopening()
        except CardClashError as error:
            self._fail(error)
        except Exception as error:
            log.exception("the stream has stopped")
            self._fail(ServerError("INTERNAL", f"an update could not be read: {error!r}"))

    def _fail(self, error: CardClashError) -> None:
        if not self._opening:
            self._on_failure(error)
        self._give_up(error)

    def _give_up(self, why: CardClashError) -> None:
        self._end_opening(why)
        for command_id in list(self._unanswered):
            self._answer(command_id, why)

    async def _hold_first(self) -> None:
        try:
            await self._caller.with_token(self._hold)
        except CardClashError as error:
            if self._opening or _is_final(error):
                raise

    async def _keep_reopening(self) -> None:
        failures = 0
        while True:
            await asyncio.sleep(backoff_s(failures))
            began_s, opened = time.monotonic(), self.opened
            try:
                await self._caller.with_token(self._hold)
            except CardClashError as error:
                if _is_final(error):
                    raise
            was_steady = self.opened > opened and time.monotonic() - began_s > _STEADY_S
            failures = 0 if was_steady else failures + 1

    async def _hold(self, metadata: Metadata) -> None:
        """Read one stream for as long as it lasts, and raise why it ended."""
        connection = self._caller.gateways.connection()
        stub: Any = connection.stub(PlayServiceStub)
        call = (
            stub.Watch(WatchRequest(), metadata=metadata)
            if self._unary
            else stub.Attach(metadata=metadata)
        )
        connection.has_stream = True
        try:
            async with asyncio.timeout(None) as self._reading:
                self._watch(time.monotonic())
                error = await self._read(call, connection)
        except TimeoutError:
            error = unreachable(connection.address, "the stream fell silent")
        finally:
            connection.has_stream = self.connected = False
            self._outgoing = self._reading = None
            if self._watchdog:
                self._watchdog.cancel()
            call.cancel()
        log.info("the stream from %s ended: %s", connection.address, error)
        if not _is_final(error):
            await self._caller.gateways.fail_over(connection)
        raise error

    def _watch(self, began_s: float) -> None:
        left_s = max(began_s, self._heard_at_s) + self._silence_s - time.monotonic()
        if left_s <= 0:
            self._stop_reading()
        else:
            self._watchdog = asyncio.get_running_loop().call_later(left_s, self._watch, began_s)

    def _stop_reading(self) -> None:
        # Not by cancelling the call, which does nothing once gRPC counts the call as done.
        if self._reading and not self._reading.expired():
            self._reading.reschedule(0)

    async def _read(self, call: Any, connection: Connection) -> CardClashError:
        number, writer = 0, None
        try:
            while (message := await call.read()) is not grpc.aio.EOF:
                number += 1
                if message.number != number:
                    raise LostUpdateError
                if number == 1 and not self._unary:
                    writer = self._start_writing(call)
                self._receive(message)
                if number == 1:
                    self.connected = True
                    self.opened += 1
                    self._end_opening(None)
            return unreachable(connection.address, "the stream ended")
        except grpc.aio.AioRpcError as error:
            return from_rpc(error, connection.address)
        except LostUpdateError:
            return unreachable(connection.address, "the stream skipped an update")
        except asyncio.CancelledError:
            if task_is_cancelled():
                raise
            return unreachable(connection.address, "its connection was closed")
        finally:
            if writer:
                writer.cancel()

    def _receive(self, message: Updates) -> None:
        self._heard_at_s = time.monotonic()
        self._server_time_ms = message.server_time_ms
        for update in message.updates:
            self._on_update(update)
        if self._unanswered:
            for answer in message.answers:
                self._answer(answer.id, answer)

    def _start_writing(self, call: Any) -> asyncio.Task[None]:
        self._outgoing = asyncio.Queue()
        for request, _ in self._unanswered.values():
            self._outgoing.put_nowait(request)
        return asyncio.create_task(_write(call, self._outgoing), name="cardclash-commands")


async def _write(call: Any, outgoing: asyncio.Queue[AttachRequest]) -> None:
    # A task of its own, since cancelling a write cancels the stream. The reader sees any failure.
    with suppress(grpc.aio.AioRpcError, asyncio.InvalidStateError):
        while True:
            await call.write(await outgoing.get())


def _is_final(error: CardClashError) -> bool:
    return isinstance(error, AuthenticationError | PermissionDeniedError)
