"""Tells other services where matches are. It asks the database, so any worker can."""

from cardclash_match.hosting import store
from cardclash_match.logs.replays import Replays
from cardclash_match.logs.store import live_matches_of
from cardclash_proto.bus.v1.calls_pb2 import Caller, Fates, GetFates, Locate, Location
from cardclash_runtime.bus.calls import Calls
from cardclash_runtime.database.connections import Database


class Locator:
    def __init__(self, db: Database, replays: Replays) -> None:
        self._db = db
        self._replays = replays

    def answer_on(self, calls: Calls) -> None:
        calls.answer(Locate, self.locate)
        calls.answer(GetFates, self.live_or_ended)

    async def locate(self, request: Locate, caller: Caller) -> Location:
        match_id = request.match_id
        for hosted in await live_matches_of(self._db, caller.player_id):
            if match_id in ("", hosted.match_id):
                return Location(match_id=hosted.match_id, worker_id=hosted.worker_id)
        seat = await self._replays.seat(match_id, caller.player_id) if match_id else None
        if seat is None:
            return Location()
        ended = await self._replays.final_view(match_id, seat) if request.with_ending else None
        return Location(match_id=match_id, ended=ended)

    async def live_or_ended(self, request: GetFates, caller: Caller) -> Fates:
        workers, endings = await store.live_or_ended(self._db, request.match_ids)
        answer = Fates(live=workers, workers=workers if request.with_workers else None)
        for ending in endings.values():
            answer.ended.add().MergeFromString(ending)
        return answer
