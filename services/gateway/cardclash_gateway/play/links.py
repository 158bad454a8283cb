"""This gateway's links to the match workers: numbered messages both ways, and echoes of probes."""

import asyncio
import itertools
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import structlog

from cardclash_gateway import metrics
from cardclash_gateway.play.skew import Skew, move_deadlines
from cardclash_proto.bus.v1.link_pb2 import Delivery, GatewayAlive, SeatRequest, ToGateway, ToWorker
from cardclash_proto.v1.errors_pb2 import Error
from cardclash_proto.v1.play_pb2 import AttachRequest
from cardclash_runtime.bus import subjects
from cardclash_runtime.bus.connection import Bus
from cardclash_runtime.errors import UnavailableError
from cardclash_runtime.ids import now_ms

BEAT_S = 0.5

_ANSWER_TIMEOUT_S = 5
_MAX_REQUESTS_PER_MESSAGE = 2000
_FORGET_AFTER_S = 60
# An echo vouches for what players sent before its probe, so their sockets get time to be read.
_ECHO_DELAY_S = 0.005
_ECHO_DELAY_AFTER_STALL_S = 0.2

log = structlog.get_logger()


@dataclass
class _Link:
    used_at_s: float
    heard_at_s: float
    sent: int = 0
    received: int = 0
    overloaded_until_s: float = 0
    waiting: list[ToWorker] = field(default_factory=list)
    skew: Skew = field(default_factory=Skew)


class _Pending(NamedTuple):
    worker_id: str
    until_s: float
    answer: Callable[[Error | None], None]


class Links:
    def __init__(self, bus: Bus, gateway_id: str) -> None:
        self._bus = bus
        self._id = gateway_id
        self._loop = asyncio.get_running_loop()
        self._links: dict[str, _Link] = {}
        self._pending: dict[int, _Pending] = {}
        self._command_ids = itertools.count(1)
        self._mail_waits = asyncio.Event()
        self._beat_at_s = self._loop.time()

    async def listen(
        self, deliver: Callable[[Delivery], None], resubscribe: Callable[[str], None]
    ) -> None:
        def receive(message: ToGateway) -> None:
            worker_id = message.worker_id
            link = self._link(worker_id)
            now_s = link.heard_at_s = self._loop.time()
            if lost := message.number != link.received + 1:
                log.warning("messages from a match worker were lost", worker=worker_id)
                link.waiting.append(ToWorker(lost=True))
                self._mail_waits.set()
                resubscribe(worker_id)
            link.received = message.number
            age_ms = now_ms() - message.sent_at_ms if message.sent_at_ms else 0
            behind_ms = link.skew.measure_ms(age_ms, now_s)
            for delivery in message.deliveries:
                if behind_ms:
                    move_deadlines(delivery.update, behind_ms)
                deliver(delivery)
            for answer in message.answers:
                if pending := self._pending.pop(answer.id, None):
                    pending.answer(answer.error if answer.HasField("error") else None)
            if lost:
                # Left to time out, a lost pick would be sent again just as its turn closes.
                self._give_up(lambda pending: pending.worker_id == worker_id)
            if message.probe:
                link.overloaded_until_s = now_s + 4 * BEAT_S if message.overloaded else 0
                stalled = now_s - self._beat_at_s > 2 * BEAT_S
                delay_s = _ECHO_DELAY_AFTER_STALL_S if stalled else _ECHO_DELAY_S
                self._loop.call_later(delay_s, self._echo, worker_id, message.probe)

        await self._bus.subscribe(subjects.to_gateway(self._id), ToGateway, receive)

    def _link(self, worker_id: str) -> _Link:
        if worker_id not in self._links:
            self._links[worker_id] = _Link(self._loop.time(), self._loop.time())
        return self._links[worker_id]

    def _mail_for(self, worker_id: str) -> ToWorker:
        waiting = self._link(worker_id).waiting
        if not waiting or len(waiting[-1].requests) >= _MAX_REQUESTS_PER_MESSAGE:
            waiting.append(ToWorker())
        self._mail_waits.set()
        return waiting[-1]

    def _echo(self, worker_id: str, probe: int) -> None:
        self._mail_for(worker_id).echo = probe

    def ask(self, worker_id: str, player_id: str, match_id: str) -> SeatRequest:
        """A request in the next message to that worker, for the caller to fill in."""
        return self._mail_for(worker_id).requests.add(player_id=player_id, match_id=match_id)

    def command(
        self,
        worker_id: str,
        player_id: str,
        match_id: str,
        request: AttachRequest,
        answer: Callable[[Error | None], None],
    ) -> None:
        command = self.ask(worker_id, player_id, match_id).command
        command.CopyFrom(request)
        command.id = command_id = next(self._command_ids)
        until_s = self._loop.time() + _ANSWER_TIMEOUT_S
        self._pending[command_id] = _Pending(worker_id, until_s, answer)
        metrics.COMMANDS.inc()

    def _give_up(self, is_lost: Callable[[_Pending], bool]) -> None:
        late = UnavailableError("the match's server has not answered; send the command again", 0.1)
        for command_id in [n for n, pending in self._pending.items() if is_lost(pending)]:
            self._pending.pop(command_id).answer(late.proto)

    @property
    def unanswered(self) -> int:
        return len(self._pending)

    def silence_s(self, worker_id: str) -> float:
        return self._loop.time() - self._link(worker_id).heard_at_s

    @property
    def a_worker_is_overloaded(self) -> bool:
        now_s = self._loop.time()
        return any(link.overloaded_until_s > now_s for link in self._links.values())

    async def run(self, interval_s: float) -> None:
        while True:
            await self._mail_waits.wait()
            await self.flush()
            # Each message wakes NATS, a worker and PostgreSQL, which costs more than its commands.
            await asyncio.sleep(interval_s)

    async def flush(self) -> None:
        self._mail_waits.clear()
        for worker_id, link in list(self._links.items()):
            while link.waiting:
                message = link.waiting.pop(0)
                link.sent += 1
                link.used_at_s = self._loop.time()
                message.gateway_id, message.number = self._id, link.sent
                await self._bus.publish(subjects.to_worker(worker_id), message)

    async def beat(self, accepting: bool) -> None:
        now_s = self._beat_at_s = self._loop.time()
        if accepting:
            await self._bus.publish(subjects.GATEWAY_ALIVE, GatewayAlive(gateway_id=self._id))
        self._give_up(lambda pending: pending.until_s < now_s)
        self._links = {
            worker_id: link
            for worker_id, link in self._links.items()
            if link.waiting or now_s - link.used_at_s < _FORGET_AFTER_S
        }
