"""Joins this gateway's end of the link to the bus and the clock. `cardclash_link` has the rules."""

import asyncio
import time
from collections.abc import Callable

import structlog

from cardclash_gateway import metrics
from cardclash_gateway.play.mail import Mail
from cardclash_gateway.play.players import Player
from cardclash_link.gateway_end import Answer, GatewayEnd
from cardclash_link.link import Arrival
from cardclash_link.pace import Pace
from cardclash_proto.bus.v1.calls_pb2 import Location
from cardclash_proto.bus.v1.link_pb2 import GatewayAlive, Summons, ToGateway
from cardclash_proto.v1.play_pb2 import AttachRequest
from cardclash_runtime.batcher import Due
from cardclash_runtime.bus import subjects
from cardclash_runtime.bus.connection import Bus
from cardclash_runtime.ids import steady_ms

# A worker asks again every half second for as long as it misses a player.
_WANTED_FOR_S = 1
# In multiples of OVERLOAD_LAG_S, so that new matches are refused before any clock is held.
_BEHIND_AFTER = 2
# How long mail that is not urgent waits for some that is.
_LINGER_INTERVALS = 3

log = structlog.get_logger()


class Links:
    def __init__(
        self, bus: Bus, gateway_id: str, overload_lag_s: float, interval_s: float = 0
    ) -> None:
        self.on_wanted: Callable[[], None] = lambda: None
        self.on_sending: Callable[[], None] = lambda: None
        self._wanted: dict[str, tuple[float, Summons]] = {}  # until when, by player
        self._behind_after_s = _BEHIND_AFTER * overload_lag_s
        self._bus = bus
        self.mail = Mail(bus)
        self._id = gateway_id
        self._loop = asyncio.get_running_loop()
        self._pace = Pace(interval_s)
        self._due = Due(_LINGER_INTERVALS * interval_s)
        self._last_beat: GatewayAlive | None = None
        self.now_s = self._loop.time
        self.end: GatewayEnd[Player] = GatewayEnd(
            gateway_id, self.now_s(), self._mail_waits, self._echo_later
        )

    async def listen(self) -> None:
        await self._bus.subscribe(subjects.to_gateway(self._id), ToGateway, self._receive)
        await self.mail.on(Summons, self._asked_to_subscribe, subjects.SUMMONS)

    def _receive(self, message: ToGateway) -> None:
        arrival = self.end.receive(message, self.now_s(), steady_ms(time.monotonic()))
        if arrival is Arrival.AFTER_LOSS:
            log.warning("messages from a match worker were lost", worker=message.worker_id)

    def _asked_to_subscribe(self, message: Summons) -> None:
        now_s = self.now_s()
        self.end.asked_to_subscribe(message, now_s)
        if absent := message.matches.keys() - self.end.followers.keys():
            self._wanted |= dict.fromkeys(absent, (now_s + _WANTED_FOR_S, message))
            self.on_wanted()

    def is_seated(self, player_id: str) -> bool:
        """As far as is known without asking."""
        player = self.end.followers.get(player_id)
        return player_id in self._wanted or bool(player and player.subscriptions)

    def take_location(self, player_id: str) -> Location | None:
        """Where the player's match is, if its worker has just asked for the player."""
        if asked := self._wanted.pop(player_id, None):
            return Location(match_id=asked[1].matches[player_id], worker_id=asked[1].worker_id)
        return None

    def note_delay(self, delay_s: float) -> None:
        """Players have been kept waiting this long, by whatever part of this gateway."""
        if delay_s > self._behind_after_s:
            self.end.note_behind(self.now_s())

    @property
    def is_behind(self) -> bool:
        return self.end.is_behind(self.now_s())

    def _echo_later(self, delay_s: float, worker_id: str, probe: int) -> None:
        self._loop.call_later(delay_s, self.end.echo, worker_id, probe)

    def subscribe(self, player: Player, match_id: str, worker_id: str) -> None:
        self.end.subscribe(player, match_id, worker_id, self.now_s())

    def command(
        self,
        worker_id: str,
        player_id: str,
        match_id: str,
        request: AttachRequest,
        answer: Answer,
        span_id: int = 0,
    ) -> None:
        self.end.command(worker_id, player_id, match_id, request, answer, self.now_s(), span_id)
        metrics.COMMANDS.inc()

    @property
    def a_worker_is_overloaded(self) -> bool:
        return self.end.a_worker_is_overloaded(self.now_s())

    def _mail_waits(self, is_urgent: bool) -> None:
        if is_urgent:
            self._due.now()
        else:
            self._due.soon()

    async def run(self) -> None:
        while True:
            await self._due.wait()
            await self.flush()
            await asyncio.sleep(self._pace.wait_after_sending_s(self.now_s()))

    async def flush(self) -> None:
        self._due.clear()
        self.on_sending()
        for worker_id, message in self.end.take_mail(self.now_s()):
            # A 0.1.0 worker that has just started crashes if mail reaches it before any beat.
            if message.number == 1 and self._last_beat:
                await self._bus.publish(subjects.GATEWAY_ALIVE, self._last_beat)
            await self._bus.publish(subjects.to_worker(worker_id), message)

    async def beat(self, accepting: bool) -> None:
        now_s = self.now_s()
        self._wanted = {p: asked for p, asked in self._wanted.items() if asked[0] > now_s}
        self._last_beat = self.end.beat(accepting, now_s)
        if self._last_beat:
            await self._bus.publish(subjects.GATEWAY_ALIVE, self._last_beat)
