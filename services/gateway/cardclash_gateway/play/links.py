"""Joins this gateway's end of the link to the bus and the clock. `cardclash_link` has the rules."""

import asyncio

import structlog

from cardclash_gateway import metrics
from cardclash_gateway.play.players import Player
from cardclash_link.gateway_end import Answer, GatewayEnd
from cardclash_link.link import Arrival
from cardclash_proto.bus.v1.link_pb2 import Summons, ToGateway
from cardclash_proto.v1.play_pb2 import AttachRequest
from cardclash_runtime.bus import subjects
from cardclash_runtime.bus.connection import Bus
from cardclash_runtime.ids import now_ms

log = structlog.get_logger()


class Links:
    def __init__(self, bus: Bus, gateway_id: str) -> None:
        self._bus = bus
        self._id = gateway_id
        self._loop = asyncio.get_running_loop()
        self._mail_waits = asyncio.Event()
        self.now_s = self._loop.time
        self.end: GatewayEnd[Player] = GatewayEnd(
            gateway_id, self.now_s(), self._mail_waits.set, self._echo_later
        )

    async def listen(self) -> None:
        await self._bus.subscribe(subjects.to_gateway(self._id), ToGateway, self._receive)
        await self._bus.subscribe(subjects.SUMMONS, Summons, self._asked_to_subscribe)

    def _receive(self, message: ToGateway) -> None:
        if self.end.receive(message, self.now_s(), now_ms()) is Arrival.AFTER_LOSS:
            log.warning("messages from a match worker were lost", worker=message.worker_id)

    def _asked_to_subscribe(self, message: Summons) -> None:
        self.end.asked_to_subscribe(message, self.now_s())

    def _echo_later(self, delay_s: float, worker_id: str, probe: int) -> None:
        self._loop.call_later(delay_s, self.end.echo, worker_id, probe)

    def subscribe(self, player: Player, match_id: str, worker_id: str) -> None:
        self.end.subscribe(player, match_id, worker_id, self.now_s())

    def command(
        self, worker_id: str, player_id: str, match_id: str, request: AttachRequest, answer: Answer
    ) -> None:
        self.end.command(worker_id, player_id, match_id, request, answer, self.now_s())
        metrics.COMMANDS.inc()

    @property
    def a_worker_is_overloaded(self) -> bool:
        return self.end.a_worker_is_overloaded(self.now_s())

    async def run(self, interval_s: float) -> None:
        while True:
            await self._mail_waits.wait()
            await self.flush()
            # Each message wakes NATS, a worker and PostgreSQL, which costs more than its commands.
            await asyncio.sleep(interval_s)

    async def flush(self) -> None:
        self._mail_waits.clear()
        for worker_id, message in self.end.take_mail(self.now_s()):
            await self._bus.publish(subjects.to_worker(worker_id), message)

    async def beat(self, accepting: bool) -> None:
        if alive := self.end.beat(accepting, self.now_s()):
            await self._bus.publish(subjects.GATEWAY_ALIVE, alive)
