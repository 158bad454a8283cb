"""Keeps history and standings up with the endings.

An ending's commit leaves the match's id in `unrecorded`. That set is the follower's position: one
statement takes a batch out of it and adds the batch to history and standings. So a crash loses
nothing, and any number of replicas can follow at once. A cursor over the endings would skip one
that commits out of order.
"""

import asyncio
from contextlib import suppress

import psycopg
import structlog
from google.protobuf.message import DecodeError

from cardclash_match import metrics
from cardclash_match.records import store
from cardclash_match.records.model import HistoryRow, history_rows
from cardclash_proto.bus.v1.events_pb2 import MatchEnded
from cardclash_runtime.database.connections import Sql
from cardclash_runtime.errors import UnavailableError
from cardclash_runtime.metrics import BUGS

BATCH_SIZE = 200
# For the endings of a worker that has died, or that only hosts. Readers do not wait for this.
_POLL_S = 2.0
_RETRY_S = 0.25

log = structlog.get_logger()


async def record_endings(sql: Sql) -> None:
    """When this returns, every ending committed before the call is in history and standings."""
    while ended := await store.unrecorded_endings(sql, BATCH_SIZE):
        rows = [row for match_id, stored in ended.items() for row in _rows_of(match_id, stored)]
        await store.record(sql, ended, rows)
        if len(ended) < BATCH_SIZE:
            return


def _rows_of(match_id: str, stored: bytes | None) -> list[HistoryRow]:
    try:
        return history_rows(MatchEnded.FromString(stored or b"").summary)
    except (DecodeError, ValueError, LookupError) as error:
        # Keeping it would hold up everyone's history. A rebuild derives its rows from the log.
        log.error("an ending cannot be recorded", match_id=match_id, cause=type(error).__name__)
        BUGS.inc()
        return []


async def measure_lag(sql: Sql) -> None:
    metrics.RECORDS_LAG.set(await store.lag_s(sql))


class Follower:
    """Runs `record_endings` in rounds, which all who are waiting share."""

    def __init__(self, sql: Sql, interval_s: float) -> None:
        self._sql = sql
        self._interval_s = interval_s
        self._due = asyncio.Event()
        self._next_round_done = asyncio.Event()
        self._rested_at_s = 0.0
        self._waking: asyncio.TimerHandle | None = None

    def wake(self) -> None:
        """Have a round: at once when it is quiet, else once every `interval_s`."""
        if self._waking is None:
            self._waking = asyncio.get_running_loop().call_at(self._rested_at_s, self._due.set)

    async def catch_up(self) -> None:
        """Wait, without a limit, until all that has ended so far is recorded."""
        # The round under way may have looked before the caller's match ended.
        self._due.set()
        await self._next_round_done.wait()

    async def run(self) -> None:
        while True:
            await self._round()
            with suppress(TimeoutError):
                async with asyncio.timeout(_POLL_S):
                    await self._due.wait()

    async def _round(self) -> None:
        self._due.clear()
        if self._waking:
            self._waking.cancel()
            self._waking = None
        self._rested_at_s = asyncio.get_running_loop().time() + self._interval_s
        done, self._next_round_done = self._next_round_done, asyncio.Event()
        while not done.is_set():
            try:
                await record_endings(self._sql)
                done.set()
            except UnavailableError:
                await asyncio.sleep(_RETRY_S)
            except psycopg.Error:
                # Crashing would void the matches that this process hosts.
                log.exception("recording failed")
                BUGS.inc()
                await asyncio.sleep(_POLL_S)
