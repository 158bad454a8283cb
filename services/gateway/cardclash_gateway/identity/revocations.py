"""Revokes sessions, and learns of those that other gateways have revoked.

The bus brings the news at once. Polling the database brings whatever the bus has lost.
"""

import time
from collections.abc import Callable, Iterable
from datetime import timedelta

from cardclash_gateway.identity.departures import Departures
from cardclash_gateway.identity.model import RevokedSessions
from cardclash_gateway.identity.sessions import store
from cardclash_proto.bus.v1.calls_pb2 import DEPARTURE_LOGGED_OUT, DEPARTURE_SUSPENDED, LoggedOut
from cardclash_runtime.bus import subjects
from cardclash_runtime.bus.connection import Bus
from cardclash_runtime.bus.parts import in_parts
from cardclash_runtime.database.connections import Database
from cardclash_runtime.database.session import STATEMENT_TIMEOUT_S
from cardclash_runtime.ids import FIRST_ID

POLL_S = 1.0


class Revocations:
    def __init__(
        self, db: Database, bus: Bus, token_life_s: int, close_streams: Callable[[set[str]], None]
    ) -> None:
        self._db = db
        self._bus = bus
        self._close_streams = close_streams
        self.departures = Departures(bus)
        self._revoked = RevokedSessions(token_life_s)
        self._polled_at_s = time.monotonic() - self._revoked.remember_s

    def __contains__(self, session_id: str) -> bool:
        return session_id in self._revoked

    async def listen(self) -> None:
        await self._bus.subscribe(
            subjects.LOGGED_OUT, LoggedOut, lambda m: self._learn(m.session_ids)
        )

    async def revoke(self, player_id: str, session_id: str) -> None:
        """For a log-out."""
        await self._announce(await store.revoke_session(self._db, session_id))
        await self.departures.tell(player_id, DEPARTURE_LOGGED_OUT)

    async def revoke_others(self, player_id: str, session_id: str = FIRST_ID) -> None:
        """Whatever the player is waiting for goes on, if it still has a stream."""
        await self._announce(await store.revoke_sessions_of(self._db, player_id, but=session_id))

    async def revoke_all_of(self, player_id: str) -> None:
        """For a suspension. This closes the player's streams on every gateway."""
        await self._announce(await store.revoke_sessions_of(self._db, player_id))
        await self.departures.tell(player_id, DEPARTURE_SUSPENDED)

    async def poll(self) -> None:
        now_s = time.monotonic()
        # A revocation may commit up to one statement's time-out after the time that it records.
        period = timedelta(seconds=now_s - self._polled_at_s + 2 * STATEMENT_TIMEOUT_S)
        self._learn(await store.revoked_within(self._db, period))
        self._polled_at_s = now_s
        self._revoked.forget_old(now_s)
        await self.departures.tell_again()

    async def _announce(self, session_ids: list[str]) -> None:
        self._learn(session_ids)
        for part in in_parts(LoggedOut(session_ids=session_ids)):
            await self._bus.publish(subjects.LOGGED_OUT, part)

    def _learn(self, session_ids: Iterable[str]) -> None:
        if news := self._revoked.learn(session_ids, time.monotonic()):
            self._close_streams(news)
