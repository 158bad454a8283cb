"""This worker's links to the gateways: numbered messages both ways, and probes."""

import asyncio
import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

import structlog

from cardclash_proto.bus.v1.link_pb2 import GatewayAlive, SeatRequest, Summons, ToGateway, ToWorker
from cardclash_runtime.bus import subjects
from cardclash_runtime.bus.connection import Bus
from cardclash_runtime.ids import now_ms

# NATS refuses a message over 1 MiB.
_MAX_MESSAGE_BYTES = 512 * 1024
_MAX_SUMMONED = 5000
_FORGET_AFTER_S = 120
# A gateway that comes back from a stall only then finds the streams whose clients gave up on it.
_AFTERMATH_S = 3

log = structlog.get_logger()


@dataclass
class _Link:
    heard_at_s: float
    alive_at_s: float = -math.inf  # when it last said that it accepts streams
    broke_at_s: float = -math.inf  # when it last lost messages or failed to answer
    sent: int = 0
    received: int = 0
    has_seats: bool = False

    def break_numbering(self) -> None:
        """The gap tells the gateway to subscribe all of its seats again."""
        self.sent += 1


class Links:
    def __init__(self, bus: Bus, worker_id: str, now_s: Callable[[], float]) -> None:
        self._bus = bus
        self._id = worker_id
        self._now_s = now_s
        self._links: dict[str, _Link] = {}
        self._probe = 0
        self._unanswered: set[str] = set()
        self._echoed = asyncio.Event()

    async def listen(
        self, handle: Callable[[str, SeatRequest], None], cut_off: Callable[[str], None]
    ) -> None:
        def receive(message: ToWorker) -> None:
            gateway_id = message.gateway_id
            link = self._heard(gateway_id)
            if message.lost or message.number != link.received + 1:
                log.warning("messages to or from a gateway were lost", gateway=gateway_id)
                link.broke_at_s = link.heard_at_s
                cut_off(gateway_id)
                if not message.lost:
                    link.break_numbering()
            link.received = message.number
            in_aftermath = link.heard_at_s - link.broke_at_s < _AFTERMATH_S
            for request in message.requests:
                link.has_seats = True
                if in_aftermath and request.HasField("unsubscribe_cut_off"):
                    request.unsubscribe_cut_off = True
                handle(gateway_id, request)
            if message.echo == self._probe and gateway_id in self._unanswered:
                self._unanswered.remove(gateway_id)
                if not self._unanswered:
                    self._echoed.set()

        await self._bus.subscribe(subjects.to_worker(self._id), ToWorker, receive)
        await self._bus.subscribe(subjects.GATEWAY_ALIVE, GatewayAlive, self._alive)

    def _heard(self, gateway_id: str) -> _Link:
        now_s = self._now_s()
        link = self._links.get(gateway_id) or self._links.setdefault(gateway_id, _Link(now_s))
        link.heard_at_s = now_s
        return link

    def _alive(self, message: GatewayAlive) -> None:
        link = self._heard(message.gateway_id)
        link.alive_at_s = link.heard_at_s

    def silences_s(self) -> list[float]:
        """For each gateway, how long ago it last said that it accepts streams."""
        now_s = self._now_s()
        return [now_s - link.alive_at_s for link in self._links.values()]

    @property
    def broke_at_s(self) -> float:
        return max((link.broke_at_s for link in self._links.values()), default=-math.inf)

    async def probe(self, overloaded: bool) -> asyncio.Event:
        """The event is set once every gateway that may have seats here has answered."""
        self._probe += 1
        self._echoed = asyncio.Event()
        self._unanswered = {gateway for gateway, link in self._links.items() if link.has_seats}
        if not self._unanswered:
            self._echoed.set()
        await self.send(
            {g: ToGateway(probe=self._probe, overloaded=overloaded) for g in self._unanswered}
        )
        return self._echoed

    def give_up_on_silent(self) -> set[str]:
        """The gateways that did not answer the last probe."""
        silent, self._unanswered = self._unanswered, set()
        for gateway_id in silent:
            log.warning("a gateway is not answering", gateway=gateway_id)
            self._links[gateway_id].has_seats = False
            self._links[gateway_id].broke_at_s = self._now_s()
            self._links[gateway_id].break_numbering()
        forgotten_s = self._now_s() - _FORGET_AFTER_S
        self._links = {g: link for g, link in self._links.items() if link.heard_at_s > forgotten_s}
        return silent

    async def send(self, mail: Mapping[str, ToGateway]) -> None:
        for gateway_id, message in mail.items():
            await self._send(gateway_id, message)

    async def _send(self, gateway_id: str, message: ToGateway) -> None:
        link = self._links.get(gateway_id)
        if link is None:
            return
        message.worker_id, message.number, message.sent_at_ms = self._id, link.sent + 1, now_ms()
        data = message.SerializeToString()
        if len(data) <= _MAX_MESSAGE_BYTES:
            link.sent += 1
            await self._bus.send(subjects.to_gateway(gateway_id), data)
            return
        deliveries, answers = message.deliveries, message.answers
        # Every answer stays behind the update that it caused.
        half = (len(deliveries) + len(answers)) // 2
        early = max(0, half - len(deliveries))
        await self._send(
            gateway_id, ToGateway(deliveries=deliveries[:half], answers=answers[:early])
        )
        await self._send(
            gateway_id, ToGateway(deliveries=deliveries[half:], answers=answers[early:])
        )

    async def summon(self, seats: Iterable[tuple[str, str]]) -> None:
        """Ask whichever gateways hold these `(player, match)` streams to subscribe."""
        wanted = list(seats)
        for start in range(0, len(wanted), _MAX_SUMMONED):
            summons = Summons(
                worker_id=self._id, matches=dict(wanted[start : start + _MAX_SUMMONED])
            )
            await self._bus.publish(subjects.SUMMONS, summons)
