"""What players, and the matchmaker, may ask about ratings."""

import asyncio

from cardclash_log.games import RATED_MODES
from cardclash_match.logs.replays import Replays
from cardclash_match.logs.store import read_ending
from cardclash_match.records.access import Access
from cardclash_match.records.ratings import model, store
from cardclash_match.records.ratings.model import Rating
from cardclash_proto.bus.v1.calls_pb2 import Caller, GetFates
from cardclash_proto.bus.v1.ratings_pb2 import LookUpRatings, RatingsFound
from cardclash_proto.v1 import ratings_pb2 as api
from cardclash_proto.v1.common_pb2 import Mode
from cardclash_proto.v1.history_pb2 import GetProgressRequest
from cardclash_runtime.bus.calls import Calls
from cardclash_runtime.database.connections import Database
from cardclash_runtime.errors import UnavailableError, invalid
from cardclash_runtime.paging import MAX_KEY, Page

_LOOK_UPS_WAITING = 20


class Ratings:
    def __init__(self, access: Access, replays: Replays) -> None:
        self._access = access
        self._replays = replays

    def answer_on(self, calls: Calls) -> None:
        calls.answer(api.GetRatingsRequest, self.ratings, GetProgressRequest)
        calls.answer(api.ListRatingChangesRequest, self.changes, GetProgressRequest)
        calls.answer(api.GetRatingChangeRequest, self.change, GetProgressRequest)

    async def ratings(
        self, request: api.GetRatingsRequest, caller: Caller
    ) -> api.GetRatingsResponse:
        keys = [(request.player_id or caller.player_id, mode) for mode in RATED_MODES]
        async with self._access.turn(up_to_date=False) as sql:
            found = await store.ratings_of(sql, keys)
        return api.GetRatingsResponse(
            ratings=[model.rating_message(key[1], found.get(key, Rating())) for key in keys]
        )

    async def changes(
        self, request: api.ListRatingChangesRequest, caller: Caller
    ) -> api.ListRatingChangesResponse:
        if request.mode not in RATED_MODES:
            raise invalid(f"mode must be a rated one: {', '.join(map(Mode.Name, RATED_MODES))}")
        page, key = Page(request), (caller.player_id, request.mode)
        before = MAX_KEY if page.number is None else page.number
        async with self._access.turn(up_to_date=False) as sql:
            found = await store.changes_before(sql, key, before, page.limit)
        shown, token = page.cut(found, lambda change: (change.position, ""))
        return api.ListRatingChangesResponse(
            changes=map(model.change_message, shown), next_page_token=token
        )

    async def change(
        self, request: api.GetRatingChangeRequest, caller: Caller
    ) -> api.GetRatingChangeResponse:
        match_id, player_id = request.match_id, caller.player_id
        await self._replays.own_seat(match_id, player_id)
        async with self._access.turn(up_to_date=False) as sql:
            ended = await read_ending(sql, match_id)
            result = model.result_of(ended.summary) if ended else None
            if result is None or not result.counts_for(player_id):
                return api.GetRatingChangeResponse()
            found = await store.changes_in(sql, player_id, [match_id])
        if match_id not in found:
            return api.GetRatingChangeResponse(pending=True)
        return api.GetRatingChangeResponse(change=model.change_message(found[match_id]))


class LookUps:
    """Answered where GetFates is, the one subject here that the matchmaker has a right to."""

    def __init__(self, db: Database) -> None:
        self._db = db
        # Live matches need these connections too, and somebody may have locked the table.
        self._one_at_a_time = asyncio.Lock()
        self._waiting = 0

    def answer_on(self, calls: Calls) -> None:
        calls.answer(LookUpRatings, self.look_up, GetFates)

    async def look_up(self, request: LookUpRatings, caller: Caller) -> RatingsFound:
        if self._waiting >= _LOOK_UPS_WAITING:
            raise UnavailableError("ratings are held up")
        keys = list(request.modes.items())
        self._waiting += 1
        try:
            async with self._one_at_a_time:
                found = await store.ratings_of(self._db, keys)
        finally:
            self._waiting -= 1
        return RatingsFound(values={key[0]: found.get(key, Rating()).value for key in keys})
