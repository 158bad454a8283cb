"""Finished matches, and the progress that follows from them."""

import asyncio
from collections.abc import AsyncIterator

from cardclash._internal.caller import Caller
from cardclash.enums import Mode
from cardclash.paging import PAGE_SIZE, paged
from cardclash_proto.v1 import common_pb2, match_pb2, ratings_pb2, reports_pb2
from cardclash_proto.v1 import history_pb2 as api
from cardclash_proto.v1.history_pb2_grpc import HistoryServiceStub as Stub

_CAUSES = {
    name.removeprefix("REPORT_CAUSE_").lower(): number
    for name, number in reports_pb2.ReportCause.items()
    if number
}


class History:
    def __init__(self, caller: Caller) -> None:
        self._call = caller.call

    def matches(self, *, page_size: int = PAGE_SIZE) -> AsyncIterator[api.MatchSummary]:
        """The player's finished matches, newest first."""

        async def fetch(token: str) -> api.ListMatchesResponse:
            request = api.ListMatchesRequest(page_size=page_size, page_token=token)
            return await self._call(Stub, lambda s: s.ListMatches, request)

        return paged(fetch, lambda page: page.matches)

    async def match(self, match_id: str) -> match_pb2.Match:
        request = api.GetMatchRequest(match_id=match_id)
        return (await self._call(Stub, lambda s: s.GetMatch, request)).match

    async def match_log(self, match_id: str) -> api.GetMatchLogResponse:
        request = api.GetMatchLogRequest(match_id=match_id)
        return await self._call(Stub, lambda s: s.GetMatchLog, request)

    async def report(
        self, match_id: str, player_id: str, cause: str, note: str = ""
    ) -> reports_pb2.ReportPlayerResponse:
        """Tell staff about another player in a finished match. A repeat changes nothing.

        `cause` is "cheating", "losing_on_purpose", "name", "stalling", or "other" with a note.
        """
        if cause not in _CAUSES:
            raise ValueError(f"cause must be one of {', '.join(_CAUSES)}, not {cause!r}")
        request = reports_pb2.ReportPlayerRequest(
            match_id=match_id, player_id=player_id, cause=_CAUSES[cause], note=note
        )
        return await self._call(Stub, lambda s: s.ReportPlayer, request)

    async def progress(self) -> api.Progress:
        return (await self._call(Stub, lambda s: s.GetProgress, api.GetProgressRequest())).progress

    async def ratings(self, player_id: str | None = None) -> dict[Mode, ratings_pb2.Rating]:
        """One for each rated mode: the player's own, or another's."""
        request = ratings_pb2.GetRatingsRequest(player_id=player_id)
        found = await self._call(Stub, lambda s: s.GetRatings, request)
        return {Mode(rating.mode): rating for rating in found.ratings}

    def rating_changes(
        self, mode: Mode, *, page_size: int = PAGE_SIZE
    ) -> AsyncIterator[ratings_pb2.RatingChange]:
        """How the player's rating in that mode has moved, newest first."""

        async def fetch(token: str) -> ratings_pb2.ListRatingChangesResponse:
            request = ratings_pb2.ListRatingChangesRequest(
                mode=common_pb2.Mode.ValueType(mode), page_size=page_size, page_token=token
            )
            return await self._call(Stub, lambda s: s.ListRatingChanges, request)

        return paged(fetch, lambda page: page.changes)

    async def rating_change(
        self, match_id: str, *, timeout_s: float = 30
    ) -> ratings_pb2.RatingChange | None:
        """What a finished match did to the player's rating, or None if it does not count.

        Waits until it has been rated, and raises TimeoutError if that takes too long.
        """
        request = ratings_pb2.GetRatingChangeRequest(match_id=match_id)
        async with asyncio.timeout(timeout_s):
            while (found := await self._call(Stub, lambda s: s.GetRatingChange, request)).pending:
                await asyncio.sleep(1)
        return found.change if found.HasField("change") else None

    def leaderboard(self, *, page_size: int = PAGE_SIZE) -> AsyncIterator[api.Progress]:
        """The players with XP, most first."""

        async def fetch(token: str) -> api.GetLeaderboardResponse:
            request = api.GetLeaderboardRequest(page_size=page_size, page_token=token)
            return await self._call(Stub, lambda s: s.GetLeaderboard, request)

        return paged(fetch, lambda page: page.leaders)
