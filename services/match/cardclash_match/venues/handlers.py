"""Answers gateways that have spectators. It asks the database, so any worker can."""

from cardclash_match.logs.replays import Replays
from cardclash_match.venues import store
from cardclash_proto.bus.v1.calls_pb2 import Caller, ListSetAside
from cardclash_proto.bus.v1.spectators_pb2 import FindVenues, GetPublicEnding, Venues
from cardclash_proto.v1.match_pb2 import Match
from cardclash_runtime.bus.calls import Calls
from cardclash_runtime.database.connections import Database


class VenueFinder:
    def __init__(self, db: Database, replays: Replays) -> None:
        self._db = db
        self._replays = replays

    def answer_on(self, calls: Calls) -> None:
        calls.answer(FindVenues, self.find, carrier=ListSetAside)
        calls.answer(GetPublicEnding, self.ending, carrier=ListSetAside)

    async def find(self, request: FindVenues, caller: Caller) -> Venues:
        return Venues(venues=await store.venues(self._db, request.match_ids))

    async def ending(self, request: GetPublicEnding, caller: Caller) -> Match:
        return await self._replays.final_view(request.match_id, seat=None)
