"""The players who have a stream here, and the matches that this gateway follows for them."""

import asyncio
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field

import structlog

from cardclash_gateway.identity.directory import Directory
from cardclash_gateway.play.links import Links
from cardclash_gateway.play.streams import Stream
from cardclash_proto.bus.v1.calls_pb2 import Caller, Fates, GetFates, Locate, Location
from cardclash_proto.bus.v1.link_pb2 import Delivery, Summons
from cardclash_proto.v1.play_pb2 import Update
from cardclash_runtime.batcher import MAX_BATCH
from cardclash_runtime.bus.connection import Bus
from cardclash_runtime.errors import ApiError

REPAIR_S = 0.5

# A worker probes twice a second, and answers a subscription as soon as its next commit is done.
_DOUBT_AFTER_S = 2.0
_LOOKUPS_AT_ONCE = 20

log = structlog.get_logger()


@dataclass(slots=True)
class Seat:
    worker_id: str
    asked_at_s: float
    in_step: bool = False  # the whole match has arrived, and no news has been lost since


@dataclass(slots=True)
class Player:
    id: str
    streams: list[Stream] = field(default_factory=list)
    # By match id. One match can start before the last one's ending has reached us.
    seats: dict[str, Seat] = field(default_factory=dict)
    last_ended: str = ""
    # Settlements that have overtaken their match's ending, by match id.
    early_settlements: dict[str, Update] = field(default_factory=dict)

    def tell(self, update: Update) -> None:
        if update.HasField("settlement") and update.settlement.match_id in self.seats:
            self.early_settlements[update.settlement.match_id] = update
            return
        for stream in tuple(self.streams):
            stream.push(update)


class Seats:
    def __init__(self, bus: Bus, links: Links, directory: Directory) -> None:
        self.players: dict[str, Player] = {}
        self._bus = bus
        self._links = links
        self._directory = directory
        self._now_s = asyncio.get_running_loop().time

    def follow(self, player: Player, match_id: str, worker_id: str) -> None:
        player.seats[match_id] = Seat(worker_id, self._now_s())
        self._links.ask(worker_id, player.id, match_id).subscribe = True

    def forget(self, player: Player, cut_off: bool) -> None:
        del self.players[player.id]
        for match_id, seat in player.seats.items():
            self._links.ask(seat.worker_id, player.id, match_id).unsubscribe_cut_off = cut_off
        player.seats.clear()

    def summoned(self, summons: Summons) -> None:
        for player_id, match_id in summons.matches.items():
            player = self.players.get(player_id)
            if player is None or match_id == player.last_ended:
                continue
            seat = player.seats.get(match_id)
            if seat is None or self._now_s() - seat.asked_at_s > REPAIR_S:
                self.follow(player, match_id, summons.worker_id)

    def _all(self) -> Iterator[tuple[Player, str, Seat]]:
        for player in self.players.values():
            for match_id, seat in player.seats.items():
                yield player, match_id, seat

    def resubscribe(self, worker_id: str) -> None:
        for player, match_id, seat in list(self._all()):
            if seat.worker_id == worker_id:
                self.follow(player, match_id, worker_id)

    def deliver(self, delivery: Delivery) -> None:
        if (player := self.players.get(delivery.player_id)) is None:
            return
        if not delivery.unknown_match_id:
            self._show(player, delivery.update)
        elif seat := player.seats.get(delivery.unknown_match_id):
            seat.in_step, seat.asked_at_s = False, self._now_s() - _DOUBT_AFTER_S

    def _show(self, player: Player, update: Update) -> None:
        is_whole = update.HasField("match")
        state = update.match.state if is_whole else update.match_state
        match_id = state.match_id
        seat = player.seats.get(match_id)
        if seat is None or not (is_whole or seat.in_step):
            return
        seat.in_step = True
        if state.HasField("ending"):
            del player.seats[match_id]
            player.last_ended = match_id
            log.info("ending delivered", match_id=match_id, player_id=player.id)
        for stream in tuple(player.streams):
            if is_whole and (stream.match_id not in player.seats or match_id in player.seats):
                stream.match_id = match_id
            if is_whole or stream.match_id == match_id:
                stream.push(update)
        if player.early_settlements and (early := player.early_settlements.pop(match_id, None)):
            player.tell(early)

    async def repair(self) -> None:
        """Ask after matches whose worker has gone quiet: another may have ended them."""
        doubtful = [
            (player, match_id)
            for player, match_id, seat in self._all()
            if self._now_s() - seat.asked_at_s >= _DOUBT_AFTER_S
            and (not seat.in_step or self._links.silence_s(seat.worker_id) > _DOUBT_AFTER_S)
        ]
        for start in range(0, len(doubtful), MAX_BATCH):
            await self._settle_doubts(doubtful[start : start + MAX_BATCH])

    async def _settle_doubts(self, doubtful: list[tuple[Player, str]]) -> None:
        request = GetFates(match_ids={match_id for _, match_id in doubtful})
        fates = await self._bus.call("match", request, Fates, timeout_s=_DOUBT_AFTER_S)
        live = set(fates.live)
        over = [(player, match_id) for player, match_id in doubtful if match_id not in live]
        for player, match_id in doubtful:
            if match_id in live and (seat := player.seats.get(match_id)):
                self.follow(player, match_id, seat.worker_id)
        for start in range(0, len(over), _LOOKUPS_AT_ONCE):
            await asyncio.gather(
                *(self._finish(*o) for o in over[start : start + _LOOKUPS_AT_ONCE])
            )

    async def _finish(self, player: Player, match_id: str) -> None:
        with suppress(ApiError):
            caller = Caller(player_id=player.id)
            request = Locate(match_id=match_id, with_ending=True)
            location = await self._bus.call("match", request, Location, caller)
            if location.HasField("ended"):
                await self._directory.fill_names(location.ended)
                self._show(player, Update(match=location.ended))
            elif not location.worker_id:  # as after a restore from an earlier backup
                player.seats.pop(match_id, None)
