"""Finished matches, and the progress that follows from them."""

from collections.abc import AsyncIterator

from cardclash._internal.caller import Caller
from cardclash.paging import PAGE_SIZE, paged
from cardclash_proto.v1 import history_pb2 as api
from cardclash_proto.v1 import match_pb2, reports_pb2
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

    def leaderboard(self, *, page_size: int = PAGE_SIZE) -> AsyncIterator[api.Progress]:
        """The players with XP, most first."""

        async def fetch(token: str) -> api.GetLeaderboardResponse:
            request = api.GetLeaderboardRequest(page_size=page_size, page_token=token)
            return await self._call(Stub, lambda s: s.GetLeaderboard, request)

        return paged(fetch, lambda page: page.leaders)
