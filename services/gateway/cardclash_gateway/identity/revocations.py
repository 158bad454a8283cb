"""Log-ins that were ended while their access tokens may still be about."""

import time
from collections.abc import Callable, Collection

from cardclash_proto.bus.v1.calls_pb2 import LoggedOut
from cardclash_runtime.bus import subjects
from cardclash_runtime.bus.connection import Bus
from cardclash_runtime.database.connections import Database
from cardclash_runtime.database.engine import STATEMENT_TIMEOUT_S

POLL_S = 1.0


class Revocations:
    def __init__(
        self, db: Database, bus: Bus, token_life_s: int, close_streams: Callable[[set[str]], None]
    ) -> None:
        self._db = db
        self._bus = bus
        # The margin is for clocks that disagree.
        self._remember_s = token_life_s + 300
        self._close_streams = close_streams
        self._learnt_at_s: dict[str, float] = {}
        self._polled_at_s = time.monotonic() - self._remember_s

    def __contains__(self, session_id: str) -> bool:
        return session_id in self._learnt_at_s

    async def listen(self) -> None:
        await self._bus.subscribe(
            subjects.LOGGED_OUT, LoggedOut, lambda m: self._learn(m.session_ids)
        )

    async def end_session(self, session_id: str) -> None:
        await self._end("id", session_id)

    async def end_account(self, player_id: str) -> None:
        """End all of its log-ins, and so close its streams on every gateway."""
        await self._end("account_id", player_id)

    async def _end(self, column: str, value: str) -> None:
        rows = await self._db.fetch(
            f"""
            WITH ended AS (
                UPDATE gateway.sessions SET revoked_at = coalesce(revoked_at, now())
                WHERE {column} = $1 RETURNING id, account_id
            ), sealed AS (
                UPDATE gateway.accounts SET sign_in_key = NULL
                WHERE id IN (SELECT account_id FROM ended)
            )
            SELECT id FROM ended ORDER BY id DESC LIMIT 1000""",
            value,
        )
        session_ids = [row[0] for row in rows]
        self._learn(session_ids)
        await self._bus.publish(subjects.LOGGED_OUT, LoggedOut(session_ids=session_ids))

    async def poll(self) -> None:
        now_s = time.monotonic()
        # A revocation may commit up to one statement's time-out after the time that it records.
        rows = await self._db.fetch(
            "SELECT id FROM gateway.sessions WHERE revoked_at > now() - make_interval(secs => $1)",
            now_s - self._polled_at_s + 2 * STATEMENT_TIMEOUT_S,
        )
        self._polled_at_s = now_s
        self._learn([row[0] for row in rows])
        while self._learnt_at_s:
            oldest, at_s = next(iter(self._learnt_at_s.items()))
            if now_s - at_s < self._remember_s:
                break
            del self._learnt_at_s[oldest]

    def _learn(self, session_ids: Collection[str]) -> None:
        if news := {s for s in session_ids if s not in self._learnt_at_s}:
            self._learnt_at_s |= dict.fromkeys(news, time.monotonic())
            self._close_streams(news)
