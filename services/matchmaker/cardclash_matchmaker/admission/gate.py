"""Whether new matches may begin at all: operators' pauses, and overload."""

from collections.abc import Callable

from cardclash_matchmaker import metrics
from cardclash_matchmaker.settings import MatchmakerSettings
from cardclash_proto.bus.v1.calls_pb2 import Caller, ListPauses, Pause, Pauses, SetPause
from cardclash_proto.v1.common_pb2 import Format
from cardclash_runtime.database.connections import Database
from cardclash_runtime.errors import ApiError, overloaded

_PAUSED_RETRY_S = 30


class Gate:
    """Its figures are for all replicas, and as old as the last `refresh`."""

    def __init__(
        self, db: Database, settings: MatchmakerSettings, is_overloaded: Callable[[], bool]
    ) -> None:
        self._db = db
        self._settings = settings
        self._is_overloaded = is_overloaded
        self._pauses: list[tuple[int | None, int | None]] = []
        self._full = False
        self.queued = self.in_lobbies = 0

    async def refresh(self) -> None:
        [(self.queued, self.in_lobbies, pairings, games, fees)] = await self._db.fetch(
            """
            SELECT * FROM
                (SELECT count(ticket_id), count(lobby_id) FROM matchmaker.activities
                    WHERE match_id IS NULL) waiting,
                (SELECT count(*) FROM matchmaker.pairings) paired,
                (SELECT array_agg(game), array_agg(fee) FROM matchmaker.pauses) paused"""
        )
        self._pauses = list(zip(games or (), fees or (), strict=True))
        self._full = (
            self.queued + self.in_lobbies >= self._settings.max_queued_players
            or pairings >= self._settings.max_live_matches
        )
        metrics.WAITING.labels("queue").set(self.queued)
        metrics.WAITING.labels("lobby").set(self.in_lobbies)
        metrics.PAIRINGS.set(pairings)
        metrics.PAUSES.set(len(self._pauses))

    def is_paused(self, game: int, fee: int) -> bool:
        return any(g in (None, game) and f in (None, fee) for g, f in self._pauses)

    def refusal(self, format: Format) -> ApiError | None:
        if self.is_paused(format.game, format.fee):
            return ApiError(
                "MATCHMAKING_PAUSED", "new matches of this kind are paused", _PAUSED_RETRY_S
            )
        return overloaded() if self._full or self._is_overloaded() else None

    async def set_pause(self, request: SetPause, caller: Caller) -> Pauses:
        pause = request.pause
        await self._db.fetch(
            """
            WITH lifted AS (
                DELETE FROM matchmaker.pauses
                WHERE ($1::smallint IS NULL OR game = $1) AND ($2::bigint IS NULL OR fee = $2)
            )
            INSERT INTO matchmaker.pauses SELECT $1, $2 WHERE $3::bool""",
            pause.game if pause.HasField("game") else None,
            pause.fee if pause.HasField("fee") else None,
            request.paused,
        )
        return await self.list_pauses(ListPauses(), caller)

    async def list_pauses(self, request: ListPauses, caller: Caller) -> Pauses:
        await self.refresh()
        return Pauses(pauses=[Pause(game=game, fee=fee) for game, fee in self._pauses])  # type: ignore[arg-type]
