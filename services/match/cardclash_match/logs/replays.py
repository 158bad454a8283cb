"""Finished matches, rebuilt from their logs."""

from cardclash_log import views
from cardclash_match.logs import store
from cardclash_match.logs.archive import Archive
from cardclash_match.logs.budget import Budget
from cardclash_match.logs.bugs import report_bug
from cardclash_match.logs.model import seat_in
from cardclash_proto.v1.match_pb2 import Match
from cardclash_runtime.database.connections import Database
from cardclash_runtime.errors import ApiError, no_such_match


class Replays:
    def __init__(self, db: Database, archive: Archive) -> None:
        self._db = db
        self._archive = archive
        self._budget = Budget()

    async def seat(self, match_id: str, player_id: str) -> int | None:
        """None unless the match has ended and the player was in it."""
        ending = await store.read_ending(self._db, match_id)
        return seat_in(ending.summary, player_id) if ending else None

    async def own_seat(self, match_id: str, player_id: str) -> int:
        """Refuses a live match, and another player's."""
        playing = await store.live_matches_of(self._db, player_id)
        if any(hosted.match_id == match_id for hosted in playing):
            raise ApiError("MATCH_LIVE", "the match has not ended")
        if (seat := await self.seat(match_id, player_id)) is None:
            raise no_such_match()
        return seat

    async def events(self, match_id: str) -> list[bytes]:
        return (await store.read_logs(self._db, self._archive, [match_id]))[match_id]

    async def final_view(self, match_id: str, seat: int | None) -> Match:
        """With no seat, a spectator's."""
        events, match = await self.events(match_id), Match()
        async with self._budget.turn():
            try:
                if seat is None:
                    views.write_public_match(views.read_log(events), match)
                else:
                    views.write_match(views.read_log(events), seat, match)
            except Exception:  # noqa: BLE001 - its players must still learn how it ended
                report_bug(match_id, "showing a finished match")
                match.Clear()
        if not match.state.HasField("ending"):
            ended, match = await store.read_ending(self._db, match_id), Match()
            assert ended, "only a finished match has a final view"
            if seat is None:
                views.write_public_ending_alone(ended.summary, match)
            else:
                views.write_ending_alone(ended.summary, ended.head, seat, match)
        return match
