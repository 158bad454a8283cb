"""Whether new matches may begin at all: the fees on offer, operators' pauses, and overload."""

import math
import time
from collections.abc import Callable

from cardclash_matchmaker import metrics
from cardclash_matchmaker.admission import model, store
from cardclash_matchmaker.admission.model import Load, Pause
from cardclash_matchmaker.fees.handlers import Fees
from cardclash_matchmaker.formats import Format
from cardclash_matchmaker.settings import MatchmakerSettings
from cardclash_proto.bus.v1.calls_pb2 import Caller, ListPauses, Pauses, SetPause
from cardclash_runtime.database.connections import Database
from cardclash_runtime.errors import ApiError


class Availability:
    """Its `load` and `pauses` are as old as the last `refresh`, and its matches up to a sweep."""

    def __init__(
        self, db: Database, settings: MatchmakerSettings, is_overloaded: Callable[[], bool]
    ) -> None:
        self._db = db
        self._max_waiting = settings.max_queued_players
        self._max_matches = settings.max_live_matches
        self._sweep_s = settings.sweep_s
        self._recount_at_s = -math.inf
        self._is_overloaded = is_overloaded
        self.fees = Fees(db, settings.fees)
        self.load = Load()
        self.pauses: list[Pause] = []

    async def refresh(self) -> None:
        now_s = time.monotonic()
        counted = self.load.matches if now_s < self._recount_at_s else None
        self.load, self.pauses = await store.load_and_pauses(self._db, counted)
        if counted is None:
            wait_s = model.recount_in_s(self.load.matches, self._max_matches, self._sweep_s)
            self._recount_at_s = now_s + wait_s
        metrics.WAITING.labels("queue").set(self.load.queued)
        metrics.WAITING.labels("lobby").set(self.load.in_lobbies)
        metrics.PAIRINGS.set(self.load.matches)
        metrics.PAUSES.set(len(self.pauses))

    def refusal(self, format: Format) -> ApiError | None:
        is_full = model.is_full(self.load, self._max_waiting, self._max_matches)
        return model.server_refusal(format, self.pauses, not (is_full or self._is_overloaded()))

    async def set_pause(self, request: SetPause, caller: Caller) -> Pauses:
        """Pausing and resuming both take the place of every pause that they cover."""
        asked = request.pause
        pause = Pause(
            asked.game if asked.HasField("game") else None,
            asked.fee if asked.HasField("fee") else None,
        )
        async with self._db.transaction() as sql:
            for covered in filter(pause.covers, await store.pauses_in_force(sql)):
                await store.lift_pause(sql, covered)
            if request.paused:
                await store.add_pause(sql, pause)
        return await self.list_pauses(ListPauses(), caller)

    async def list_pauses(self, request: ListPauses, caller: Caller) -> Pauses:
        await self.refresh()
        answer = Pauses()
        for pause in self.pauses:
            answer.pauses.add(game=pause.game, fee=pause.fee)
        return answer
