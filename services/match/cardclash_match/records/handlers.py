"""What players may ask about finished matches."""

from cardclash_log import chain
from cardclash_match.logs.replays import Replays
from cardclash_match.records import model, store
from cardclash_match.records.access import Access
from cardclash_match.records.ratings.model import change_message
from cardclash_match.records.ratings.store import changes_in
from cardclash_proto.bus.v1.calls_pb2 import Caller
from cardclash_proto.v1 import history_pb2 as api
from cardclash_runtime.bus.calls import Calls
from cardclash_runtime.paging import Page


class History:
    def __init__(self, access: Access, replays: Replays) -> None:
        self._access = access
        self._replays = replays

    def answer_on(self, calls: Calls) -> None:
        calls.answer(api.ListMatchesRequest, self.list_matches)
        calls.answer(api.GetProgressRequest, self.get_progress)
        calls.answer(api.GetLeaderboardRequest, self.leaderboard)
        calls.answer(api.GetMatchRequest, self.get_match)
        calls.answer(api.GetMatchLogRequest, self.get_log)

    async def list_matches(
        self, request: api.ListMatchesRequest, caller: Caller
    ) -> api.ListMatchesResponse:
        page, player_id = Page(request), caller.player_id
        async with self._access.turn() as sql:
            found = await store.past_matches(sql, player_id, model.start_of(page), page.limit)
            changes = await changes_in(sql, player_id, (match.match_id for match in found))
        for match in found:
            if change := changes.get(match.match_id):
                match.summary.rating_change.CopyFrom(change_message(change))
        return model.history_page(page, found, player_id)

    async def get_progress(
        self, request: api.GetProgressRequest, caller: Caller
    ) -> api.GetProgressResponse:
        async with self._access.turn() as sql:
            standing = await store.standing_of(sql, caller.player_id)
        return api.GetProgressResponse(progress=model.progress_of(standing))

    async def leaderboard(
        self, request: api.GetLeaderboardRequest, caller: Caller
    ) -> api.GetLeaderboardResponse:
        page = Page(request)
        async with self._access.turn() as sql:
            found = await store.leaders(sql, model.start_of(page), page.limit)
        return model.leaderboard_page(page, found)

    async def get_match(self, request: api.GetMatchRequest, caller: Caller) -> api.GetMatchResponse:
        seat = await self._replays.own_seat(request.match_id, caller.player_id)
        return api.GetMatchResponse(match=await self._replays.final_view(request.match_id, seat))

    async def get_log(
        self, request: api.GetMatchLogRequest, caller: Caller
    ) -> api.GetMatchLogResponse:
        await self._replays.own_seat(request.match_id, caller.player_id)
        events = await self._replays.events(request.match_id)
        return api.GetMatchLogResponse(events=events, head=chain.head_of(events))
