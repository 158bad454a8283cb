"""Asks the match service about the matches whose workers have gone quiet."""

import asyncio
from contextlib import suppress

from cardclash_gateway.identity.directory import Directory
from cardclash_gateway.play.links import Links
from cardclash_gateway.play.players import Player
from cardclash_link.gateway_end import DOUBT_AFTER_S
from cardclash_proto.bus.v1.calls_pb2 import Caller, Fates, GetFates, Locate, Location
from cardclash_runtime.batcher import MAX_BATCH
from cardclash_runtime.bus.connection import Bus
from cardclash_runtime.errors import ApiError

_LOOKUPS_AT_ONCE = 20


class Doubts:
    def __init__(self, bus: Bus, links: Links, directory: Directory) -> None:
        self._bus = bus
        self._end = links.end
        self._now_s = links.now_s
        self._directory = directory

    async def look_up(self) -> None:
        doubts = self._end.doubts(self._now_s())
        for start in range(0, len(doubts), MAX_BATCH):
            await self._look_up(doubts[start : start + MAX_BATCH])

    async def _look_up(self, doubts: list[tuple[Player, str]]) -> None:
        request = GetFates(match_ids={match_id for _, match_id in doubts}, with_workers=True)
        answer = await self._bus.call("match", request, Fates, timeout_s=DOUBT_AFTER_S)
        live = set(answer.live)
        over = []
        for player, match_id in doubts:
            if match_id in live:
                worker_id = answer.workers.get(match_id, "")
                self._end.found_live(player, match_id, self._now_s(), worker_id)
            else:
                over.append((player, match_id))
        for start in range(0, len(over), _LOOKUPS_AT_ONCE):
            await asyncio.gather(
                *(self._fetch_ending(*doubt) for doubt in over[start : start + _LOOKUPS_AT_ONCE])
            )

    async def _fetch_ending(self, player: Player, match_id: str) -> None:
        with suppress(ApiError):
            request = Locate(match_id=match_id, with_ending=True)
            location = await self._bus.call("match", request, Location, Caller(player_id=player.id))
            if location.HasField("ended"):
                await self._directory.fill_names(location.ended)
                self._end.found_ended(player, location.ended)
            elif not location.worker_id:  # as after a restore from an earlier backup
                self._end.found_nowhere(player, match_id)
