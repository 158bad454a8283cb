"""Gets the ratings of those who join from the match service. No join waits for them."""

import asyncio
from collections.abc import Callable, Coroutine, Iterable, Mapping
from contextlib import suppress
from typing import Any, TypeAlias

from cardclash_log.games import RATED_MODES
from cardclash_matchmaker import metrics
from cardclash_matchmaker.queue import store
from cardclash_matchmaker.queue.model import Application, Ticket
from cardclash_proto.bus.v1.calls_pb2 import GetFates
from cardclash_proto.bus.v1.ratings_pb2 import LookUpRatings, RatingsFound
from cardclash_proto.v1.queue_pb2 import TICKET_STATE_QUEUED
from cardclash_runtime.bus.connection import Bus
from cardclash_runtime.database.connections import Sql
from cardclash_runtime.errors import ApiError, UnavailableError

_TIMEOUT_S = 2.0

# By player. It comes out empty if the match service does not say.
Answer: TypeAlias = asyncio.Future[Mapping[str, int]]


class Ratings:
    def __init__(
        self, bus: Bus, sql: Sql, spawn: Callable[[Coroutine[Any, Any, None]], None]
    ) -> None:
        self._bus = bus
        self._sql = sql
        self._spawn = spawn

    def ask(self, applications: Iterable[Application]) -> Answer:
        answer: Answer = asyncio.get_running_loop().create_future()
        modes = {
            asked.entrant.player_id: asked.format.mode
            for asked in applications
            if asked.format.mode in RATED_MODES and not asked.practice_bot
        }
        if modes:
            self._spawn(self._look_up(LookUpRatings(modes=modes), answer))
        else:
            answer.set_result({})
        return answer

    def add_when_answered(self, answer: Answer, tickets: Iterable[Ticket]) -> None:
        """For tickets that were issued before the answer came."""
        if queued := [ticket for ticket in tickets if ticket.state == TICKET_STATE_QUEUED]:
            self._spawn(self._add(answer, queued))

    async def _look_up(self, request: LookUpRatings, answer: Answer) -> None:
        try:
            found = await self._bus.call(
                "match", request, RatingsFound, timeout_s=_TIMEOUT_S, carrier=GetFates
            )
        except ApiError:
            metrics.RATINGS_MISSED.inc(len(request.modes))
            found = RatingsFound()
        answer.set_result(dict(found.values))

    async def _add(self, answer: Answer, tickets: list[Ticket]) -> None:
        found = await asyncio.shield(answer)
        if ratings := {t.id: found[t.player_id] for t in tickets if t.player_id in found}:
            with suppress(UnavailableError):
                await store.add_ratings(self._sql, ratings)
