"""Keeps the boards up with standings, ratings and suspensions.

A trigger on each of those only adds the player to `unranked`, which has no key. So no writer waits
for another, and a 0.1.0 replica's writes count too. The ranker then works out the player's scores
afresh, which is right however often, and in whatever order, it is done.
"""

from collections.abc import Awaitable, Callable, Sequence
from typing import TypeAlias

import psycopg
import structlog

from cardclash_match import metrics
from cardclash_match.records.boards import model, store
from cardclash_runtime.database.connections import Database, Sql
from cardclash_runtime.errors import UnavailableError
from cardclash_runtime.ids import FIRST_ID
from cardclash_runtime.metrics import BUGS

RANK_S = 1.0
BATCH_SIZE = 200
_OTHERS_FOR_A_READER = 20
_PURGE_ROWS = 2000
# A round that has had to rank more players than this is behind.
_BACKLOG = 2000

Clock: TypeAlias = Callable[[Sql], Awaitable[int]]

log = structlog.get_logger()


class Ranker:
    def __init__(self, db: Database, now_ms: Clock = store.now_ms) -> None:
        self._db = db
        self.now_ms = now_ms
        self.is_behind = False
        self._purged_until_ms = 0

    async def poll(self) -> None:
        try:
            await self.rank_everyone()
            await self._purge()
        except psycopg.Error:
            # Crashing would void the matches that this process hosts.
            log.exception("ranking failed")
            BUGS.inc()

    async def rank_everyone(self) -> None:
        """Everyone who was waiting when this was called."""
        after_id, done = FIRST_ID, 0
        while waiting := await store.waiting_after(self._db, after_id, BATCH_SIZE):
            await self._rank(waiting)
            after_id, done = waiting[-1], done + len(waiting)
            self.is_behind |= done > _BACKLOG
        self.is_behind = False

    async def rank_first(self, player_id: str, friend_ids: Sequence[str]) -> bool:
        """For a reader, who expects to find its last match. False if it would wait too long."""
        waiting = await store.waiting_among(self._db, [player_id, *friend_ids], BATCH_SIZE)
        if not waiting:
            return True
        if not self.is_behind:
            # On a quiet server its opponent is among these, and would be missed.
            waiting += await store.waiting_after(self._db, FIRST_ID, _OTHERS_FOR_A_READER)
        try:
            await self._rank([player_id, *waiting])
        except UnavailableError:
            return False
        return True

    async def _rank(self, player_ids: Sequence[str]) -> None:
        async with self._db.transaction() as sql:
            await store.lock(sql)
            # Taken before anything is read, so a change that the reads miss is still waiting.
            if not (is_hidden := await store.take(sql, player_ids)):
                return
            shown = [player_id for player_id, hidden in is_hidden.items() if not hidden]
            now_ms = await self.now_ms(sql)
            new = model.scores_of(
                await store.total_xp(sql, shown),
                await store.recent_xp(sql, shown, model.earliest_counted_ms(now_ms)),
                await store.settled_ratings(sql, shown),
                now_ms,
            )
            old = await store.replace_scores(sql, list(is_hidden), new)
            await store.change_counts(sql, model.count_changes(old, new, now_ms))

    async def _purge(self) -> None:
        """A step of it, unless no board has ended since the last purge was complete."""
        now_ms = await self.now_ms(self._db)
        if now_ms < self._purged_until_ms:
            return
        async with self._db.transaction() as sql:
            await store.lock(sql)
            if not await store.purge(sql, now_ms, _PURGE_ROWS):
                self._purged_until_ms = min(span.bounds_ms(now_ms)[1] for span in model.Span)


async def measure_boards_lag(sql: Sql) -> None:
    metrics.BOARDS_LAG.set(await store.lag_s(sql))
