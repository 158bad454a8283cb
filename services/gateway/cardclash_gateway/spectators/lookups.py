"""What spectating asks other services, in batches: a crowd costs no more calls than a few."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from typing import TypeVar

from google.protobuf.message import Message

from cardclash_gateway.identity.directory import Directory
from cardclash_proto.bus.v1 import spectators_pb2 as calls
from cardclash_proto.bus.v1.calls_pb2 import ListPauses, ListSetAside
from cardclash_proto.v1.match_pb2 import Match
from cardclash_runtime.batcher import Batcher
from cardclash_runtime.bus.connection import Bus
from cardclash_runtime.bus.subjects import ServiceName
from cardclash_runtime.errors import ApiError, NotUpgradedError

_INTERVAL_S = 0.1
_TIMEOUT_S = 2
# A replica of release 0.1.0 takes its share of the calls.
_ATTEMPTS = 8

M = TypeVar("M", bound=Message)


class Lookups:
    def __init__(self, bus: Bus, directory: Directory) -> None:
        self._bus = bus
        self._directory = directory
        self.venues = Batcher(self._find, _INTERVAL_S)
        self.checks = Batcher(self._check, _INTERVAL_S)
        # Each replays a log, and must leave room for the players who want the same.
        self._one_ending = asyncio.Lock()

    async def venue(self, match_id: str) -> calls.Venue:
        return await self.venues.submit(match_id)

    def may_watch(self, player_id: str, venue: calls.Venue) -> asyncio.Future[bool]:
        return self.checks.submit(calls.Spectator(id=player_id, player_ids=venue.player_ids))

    async def ending(self, match_id: str) -> Match:
        async with self._one_ending:
            match = await self._call("match", calls.GetPublicEnding(match_id=match_id), Match)
        await self._directory.fill_names(match)
        return match

    async def _find(self, match_ids: list[str]) -> list[calls.Venue | ApiError]:
        request = calls.FindVenues(match_ids=set(match_ids))
        found = (await self._call("match", request, calls.Venues)).venues
        return [
            found.get(match_id) or ApiError("NO_SUCH_MATCH", "no match with that id has started")
            for match_id in match_ids
        ]

    async def _check(self, spectators: list[calls.Spectator]) -> Sequence[bool]:
        request = calls.CheckSpectators(spectators=spectators)
        return (await self._call("matchmaker", request, calls.SpectatorsChecked)).allowed

    async def _call(self, service: ServiceName, request: Message, response: type[M]) -> M:
        carrier = ListSetAside if service == "match" else ListPauses
        for _ in range(_ATTEMPTS - 1):
            with suppress(NotUpgradedError):
                return await self._bus.call(service, request, response, None, _TIMEOUT_S, carrier)
        return await self._bus.call(service, request, response, None, _TIMEOUT_S, carrier)
