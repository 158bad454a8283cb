"""Answers questions about matches from the database, so any worker can."""

from cardclash_log import chain, views
from cardclash_match.budget import Budget
from cardclash_match.logs import read_logs
from cardclash_proto.bus.v1.calls_pb2 import Caller, Fates, GetFates, Locate, Location
from cardclash_proto.bus.v1.events_pb2 import MatchEnded
from cardclash_proto.v1 import history_pb2 as api
from cardclash_proto.v1.match_pb2 import Match
from cardclash_runtime.database.connections import Database, Row
from cardclash_runtime.errors import ApiError, no_such_match
from cardclash_runtime.ids import LAST_ID
from cardclash_runtime.paging import MAX_KEY, Page

_PROGRESS = "SELECT player_id, xp, wins, losses, draws FROM match.standings"


def _seat_in(summary: api.MatchSummary, player_id: str) -> int | None:
    return next((n for n, player in enumerate(summary.players) if player.id == player_id), None)


def _progress(row: Row) -> api.Progress:
    progress = api.Progress(
        xp=row["xp"], wins=row["wins"], losses=row["losses"], draws=row["draws"]
    )
    progress.player.id = row["player_id"]
    return progress


class History:
    def __init__(self, db: Database) -> None:
        self._db = db
        self._replays = Budget()

    async def fates(self, request: GetFates, caller: Caller) -> Fates:
        fates = Fates()
        # One statement, so that a match that ends meanwhile is in exactly one of the lists.
        for match_id, ending in await self._db.fetch(
            """
            SELECT DISTINCT match_id, NULL::bytea FROM match.live WHERE match_id = ANY($1::uuid[])
            UNION ALL
            SELECT match_id, announcement FROM match.endings WHERE match_id = ANY($1::uuid[])""",
            list(request.match_ids),
        ):
            if ending is None:
                fates.live.append(match_id)
            else:
                fates.ended.add().MergeFromString(ending)
        return fates

    async def locate(self, request: Locate, caller: Caller) -> Location:
        for match_id, worker_id in await self._db.fetch(
            "SELECT match_id, worker_id FROM match.live WHERE player_id = $1", caller.player_id
        ):
            if request.match_id in ("", match_id):
                return Location(match_id=match_id, worker_id=worker_id)
        seat = await self._seat(request.match_id, caller) if request.match_id else None
        if seat is None:
            return Location()
        ended = await self._final_view(request.match_id, seat) if request.with_ending else None
        return Location(match_id=request.match_id, ended=ended)

    async def _seat(self, match_id: str, caller: Caller) -> int | None:
        """The caller's seat, if the match has ended and the caller was in it."""
        ending = await self._db.value(
            "SELECT announcement FROM match.endings WHERE match_id = $1", match_id
        )
        return _seat_in(MatchEnded.FromString(ending).summary, caller.player_id) if ending else None

    async def _own_seat(self, match_id: str, caller: Caller) -> int:
        if await self._db.value(
            "SELECT true FROM match.live WHERE match_id = $1 AND player_id = $2",
            match_id,
            caller.player_id,
        ):
            raise ApiError("MATCH_LIVE", "the match has not ended")
        if (seat := await self._seat(match_id, caller)) is None:
            raise no_such_match()
        return seat

    async def _log(self, match_id: str) -> list[bytes]:
        return (await read_logs(self._db, [match_id]))[match_id]

    async def _final_view(self, match_id: str, seat: int) -> Match:
        events, match = await self._log(match_id), Match()
        async with self._replays.turn():
            views.write_match(views.read_log(events), seat, match)
        return match

    async def get_match(self, request: api.GetMatchRequest, caller: Caller) -> api.GetMatchResponse:
        seat = await self._own_seat(request.match_id, caller)
        return api.GetMatchResponse(match=await self._final_view(request.match_id, seat))

    async def get_log(
        self, request: api.GetMatchLogRequest, caller: Caller
    ) -> api.GetMatchLogResponse:
        await self._own_seat(request.match_id, caller)
        events = await self._log(request.match_id)
        return api.GetMatchLogResponse(events=events, head=chain.head_of(events))

    async def list_matches(
        self, request: api.ListMatchesRequest, caller: Caller
    ) -> api.ListMatchesResponse:
        page = Page(request)
        rows = await self._db.fetch(
            """
            SELECT ended_at_ms, match_id, announcement
            FROM match.history JOIN match.endings USING (match_id)
            WHERE player_id = $1 AND (ended_at_ms, match_id) < ($2, $3)
            ORDER BY ended_at_ms DESC, match_id DESC LIMIT $4""",
            caller.player_id,
            MAX_KEY if page.number is None else page.number,
            page.id or LAST_ID,
            page.limit,
        )
        shown, token = page.cut(rows, lambda row: (row["ended_at_ms"], row["match_id"]))
        answer = api.ListMatchesResponse(next_page_token=token)
        for row in shown:
            summary = MatchEnded.FromString(row["announcement"]).summary
            summary.seat = _seat_in(summary, caller.player_id) or 0
            answer.matches.append(summary)
        return answer

    async def get_progress(
        self, request: api.GetProgressRequest, caller: Caller
    ) -> api.GetProgressResponse:
        row = await self._db.fetch_one(f"{_PROGRESS} WHERE player_id = $1", caller.player_id)
        answer = api.GetProgressResponse(progress=_progress(row) if row else None)
        answer.progress.player.id = caller.player_id
        return answer

    async def leaderboard(
        self, request: api.GetLeaderboardRequest, caller: Caller
    ) -> api.GetLeaderboardResponse:
        page = Page(request)
        rows = await self._db.fetch(
            f"{_PROGRESS} WHERE xp > 0 AND (xp, player_id) < ($1, $2) "
            "ORDER BY xp DESC, player_id DESC LIMIT $3",
            MAX_KEY if page.number is None else page.number,
            page.id or LAST_ID,
            page.limit,
        )
        shown, token = page.cut(rows, lambda row: (row["xp"], row["player_id"]))
        return api.GetLeaderboardResponse(leaders=map(_progress, shown), next_page_token=token)
