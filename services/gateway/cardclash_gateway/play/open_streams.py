"""Opens and closes streams."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import asynccontextmanager

import structlog

from cardclash_gateway import metrics
from cardclash_gateway.edge.clients import Client
from cardclash_gateway.identity.model import token_invalid
from cardclash_gateway.play.links import Links
from cardclash_gateway.play.model import Capacity
from cardclash_gateway.play.openings import Openings
from cardclash_gateway.play.players import Player
from cardclash_gateway.play.streams import Stream, wall_clock_ahead_ms
from cardclash_gateway.settings import GatewaySettings
from cardclash_link.timing import BEAT_S
from cardclash_proto.bus.v1.calls_pb2 import GetActivity, Locate, Location, Presence, RollCall
from cardclash_proto.v1.play_pb2 import Snapshot, Update
from cardclash_runtime.batcher import Backlog
from cardclash_runtime.bus import subjects
from cardclash_runtime.bus.connection import Bus
from cardclash_runtime.bus.parts import in_parts
from cardclash_runtime.errors import ApiError, UnavailableError

# Short, since the call may have gone to a frozen replica while a clock runs for the player.
_ASK_TIMEOUT_S = 1.5
_MATCH_TIMEOUT_S = 4.0
_HANDED_OVER_PER_BEAT = 250
_CLOCK_OFF_MS = 2000
# Two calls and a commit, each of which may take as long as one delay is allowed to.
_STEPS_IN_OPENING = 3

log = structlog.get_logger()


class OpenStreams:
    def __init__(
        self,
        bus: Bus,
        links: Links,
        settings: GatewaySettings,
        is_busy: Callable[[], bool] = lambda: False,
        note_closed: Callable[[str, Iterable[str], str], None] = lambda *_: None,
    ) -> None:
        self._note_closed = note_closed
        self.openings = Openings(links.is_seated, is_busy)
        links.on_wanted = self.openings.call_the_seated
        self._bus = bus
        self._links = links
        self._players = links.end.followers
        self._settings = settings
        self._capacity = Capacity(settings.max_streams, settings.max_streams_per_player)
        self._reports: Backlog[Presence] = Backlog(interval_s=0.02)
        self._had_bus_at_s = time.monotonic()
        self.accepting = True

    @property
    def can_seat_players(self) -> bool:
        """While no gateway can, players cannot reconnect, so the workers stop their clocks."""
        return self.accepting and self._capacity.has_room_to_return

    def is_connected(self, player_id: str) -> bool:
        return player_id in self._players

    @asynccontextmanager
    async def open(self, client: Client, takes_commands: bool = False) -> AsyncIterator[Stream]:
        """The player is connected during the block. Its snapshot is the first message."""
        player_id = client.identity.player_id
        if not self.accepting:
            raise _going_away()
        self._capacity.take(player_id)
        player = self._players.setdefault(player_id, Player(player_id))
        stream = Stream(client, self._settings.max_unread_updates, self._too_slow, takes_commands)
        player.streams.append(stream)
        metrics.STREAMS.inc()
        try:
            async with self._links.mail.for_player(player_id):
                began_s = time.monotonic()
                stream.begin_with(await self._snapshot(player, stream))
                # Its worker has counted it as present since before it could see anything.
                if stream.match_id:
                    self._links.note_delay((time.monotonic() - began_s) / _STEPS_IN_OPENING)
                yield stream
        except UnavailableError as error:
            self._close(stream, error.copy())
            raise
        finally:
            self._close(stream, ApiError("NOT_CONNECTED", "the client has closed the stream"))
            self._capacity.release(player_id)
            metrics.STREAMS.dec()

    async def _snapshot(self, player: Player, stream: Stream) -> Snapshot:
        caller = stream.client.as_caller(connected=True)
        # A running match depends on neither answer: its worker asks for the player meanwhile.
        try:
            location = self._links.take_location(player.id) or await self._bus.call(
                "match", Locate(), Location, caller, _ASK_TIMEOUT_S
            )
        except UnavailableError:
            if not player.subscriptions:
                raise
            match_id, subscription = next(reversed(player.subscriptions.items()))
            location = Location(match_id=match_id, worker_id=subscription.worker_id)
        playing = bool(location.worker_id) and not stream.closed
        if playing:
            self._links.subscribe(player, location.match_id, location.worker_id)
        else:
            self._capacity.check_room_for_idle_player()
        try:
            patience_s = _ASK_TIMEOUT_S / 5 if playing else _ASK_TIMEOUT_S
            snapshot = await self._bus.call(
                "matchmaker", GetActivity(), Snapshot, caller, patience_s
            )
        except UnavailableError:
            if not playing and not stream.match_id:
                raise
            snapshot = Snapshot()  # only invitations are missed
        try:
            async with asyncio.timeout(_MATCH_TIMEOUT_S):
                if playing:
                    await stream.wait_for_match()
        except TimeoutError:
            raise UnavailableError("the match's server is not answering") from None
        return snapshot

    def _close(self, stream: Stream, reason: ApiError) -> None:
        if stream.closed:
            return
        stream.close(reason)
        player = self._players[stream.client.identity.player_id]
        player.streams.remove(stream)
        if not player.streams:
            # While we drain, a client that leaves by itself has been turned away by us too.
            is_our_fault = isinstance(reason, UnavailableError) or not self.accepting
            self._note_closed(player.id, player.subscriptions, reason.reason)
            self._links.end.remove(player, cut_off=is_our_fault)
            self._reports.put(Presence(gone=[player.id]))

    def _all(self) -> list[Stream]:
        return [stream for player in self._players.values() for stream in player.streams]

    def _too_slow(self, stream: Stream) -> None:
        log.info("stream not read", player_id=stream.client.identity.player_id)
        self._close(stream, ApiError("SLOW_READER", "the stream was not being read"))

    def close_sessions(self, session_ids: set[str]) -> None:
        for stream in self._all():
            if stream.client.identity.session_id in session_ids:
                self._close(stream, token_invalid())

    def check_bus(self) -> None:
        """Other gateways may still have the bus, and our heartbeats would keep players here."""
        if self._bus.client.is_connected:
            self._had_bus_at_s = time.monotonic()
        elif time.monotonic() - self._had_bus_at_s > self._settings.stall_s:
            for stream in self._all():
                self._close(stream, UnavailableError("this gateway is cut off; reconnect", 0.1))

    def bus_is_back(self) -> None:
        for player_id in list(self._players):
            self.start_afresh(player_id)

    def start_afresh(self, player_id: str) -> None:
        """Notices were lost, so a new snapshot is due. A match is put right by its own link."""
        player = self._players.get(player_id)
        for stream in list(player.streams) if player and not player.subscriptions else ():
            self._close(stream, UnavailableError("updates may have been missed; reconnect", 0.1))

    async def hand_over(self, hurried: asyncio.Event) -> None:
        """Send every client to another gateway, a few at a time, so as not to swamp it."""
        self.accepting = False
        while streams := self._all():
            for stream in streams if hurried.is_set() else streams[:_HANDED_OVER_PER_BEAT]:
                self._close(stream, _going_away())
            if self._players:
                await asyncio.sleep(BEAT_S)

    def tell_everyone(self, update: Update) -> None:
        for stream in self._all():
            stream.push(update)

    def answer_roll_call(self, roll: RollCall) -> None:
        self._reports.put(Presence(present=[p for p in roll.player_ids if p in self._players]))

    async def report_presence(self) -> None:
        while True:
            reports = await self._reports.take()
            gone = [p for report in reports for p in report.gone if p not in self._players]
            here = {p for report in reports for p in report.present if p in self._players}
            for part in in_parts(Presence(present=here, gone=gone)):
                await self._bus.publish(subjects.PRESENCE, part)

    def beat(self) -> None:
        quiet_since_s = time.monotonic() - (self._settings.heartbeat_s - BEAT_S)
        ahead_ms = wall_clock_ahead_ms()
        for stream in self._all():
            if stream.written_at_s > quiet_since_s:
                continue
            stream.beat()
            # As after a laptop's sleep. The queue's and lobbies' times are by the wall clock.
            is_off = abs(stream.clock_ahead_ms - ahead_ms) > _CLOCK_OFF_MS
            if is_off and not self._players[stream.client.identity.player_id].subscriptions:
                self._close(stream, UnavailableError("the server's clock was set; reconnect", 0.1))


def _going_away() -> UnavailableError:
    return UnavailableError("this gateway is stopping; reconnect", retry_after_s=0.05)
