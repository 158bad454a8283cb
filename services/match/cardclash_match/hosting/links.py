"""Joins this worker's end of the link to the bus and the clock. `cardclash_link` has the rules."""

import asyncio
from collections.abc import Callable, Iterable, Mapping

import structlog

from cardclash_link.link import Arrival
from cardclash_link.worker_end import Matches, WorkerEnd
from cardclash_proto.bus.v1.link_pb2 import GatewayAlive, ToGateway, ToWorker
from cardclash_runtime.bus import subjects
from cardclash_runtime.bus.connection import Bus
from cardclash_runtime.ids import steady_ms

log = structlog.get_logger()


class Links:
    def __init__(
        self, bus: Bus, worker_id: str, stall_s: float, now_s: Callable[[], float]
    ) -> None:
        self._bus = bus
        self._id = worker_id
        self._now_s = now_s
        self._echoed = asyncio.Event()
        self.end = WorkerEnd(worker_id, stall_s)

    async def listen(self, matches: Matches) -> None:
        def receive(message: ToWorker) -> None:
            if self.end.receive(message, self._now_s(), matches) is Arrival.AFTER_LOSS:
                log.warning("messages to or from a gateway were lost", gateway=message.gateway_id)
            if self.end.all_echoed:
                self._echoed.set()

        def receive_beat(message: GatewayAlive) -> None:
            self.end.receive_beat(message, self._now_s())

        await self._bus.subscribe(subjects.to_worker(self._id), ToWorker, receive)
        await self._bus.subscribe(subjects.GATEWAY_ALIVE, GatewayAlive, receive_beat)

    async def probe(self, overloaded: bool) -> asyncio.Event:
        """The event is set once every gateway that may have players here has echoed."""
        probes = self.end.probes(overloaded, self._now_s())
        if probes:
            self._echoed.clear()
        else:
            self._echoed.set()
        await self.send(probes)
        return self._echoed

    def give_up_on_silent(self, matches: Matches) -> None:
        for gateway_id in self.end.give_up_on_silent(self._now_s(), matches):
            log.warning("a gateway is not answering", gateway=gateway_id)

    async def send(self, mail: Mapping[str, ToGateway]) -> None:
        for gateway_id, message in mail.items():
            for data in self.end.encode(gateway_id, message, steady_ms(self._now_s())):
                await self._bus.send(subjects.to_gateway(gateway_id), data)

    async def announce_starts(self, seated: Iterable[tuple[str, str]]) -> None:
        """As `ask_to_subscribe`, but only gateways where the player has a stream need hear it."""
        if not self._bus.is_direct:
            return await self.ask_to_subscribe(seated)
        for player_id, match_id in seated:
            for message in self.end.ask_to_subscribe([(player_id, match_id)]):
                await self._bus.publish_to_player(player_id, message)
        return None

    async def ask_to_subscribe(self, wanted: Iterable[tuple[str, str]]) -> None:
        """Ask whichever gateways hold these `(player, match)` to subscribe them."""
        for message in self.end.ask_to_subscribe(wanted):
            await self._bus.publish(subjects.SUMMONS, message)
