"""Suspends and lifts. Every gateway also begins and ends the suspensions that are due.

The bus tells each gateway at once who may begin no match. Polling brings whatever it has lost.
"""

from datetime import datetime

import structlog
from google.protobuf.message import Message

from cardclash_gateway import metrics
from cardclash_gateway.admin.suspensions import model, store
from cardclash_gateway.admin.suspensions.model import Case, Terms
from cardclash_gateway.edge.clients import Client
from cardclash_gateway.edge.route import Handle
from cardclash_gateway.identity.revocations import Revocations
from cardclash_gateway.notes.handlers import Notes
from cardclash_proto.bus.v1.calls_pb2 import GetStanding, LoggedOut, Standing
from cardclash_proto.v1.admin_pb2 import SetSuspendedRequest
from cardclash_proto.v1.care_pb2 import Suspension
from cardclash_runtime.bus import subjects
from cardclash_runtime.bus.connection import Bus
from cardclash_runtime.database.connections import Database
from cardclash_runtime.errors import ApiError, invalid
from cardclash_runtime.ids import now_ms, unix_ms
from cardclash_runtime.periods import moment

_YEAR_9999_MS = 253_370_764_800_000

log = structlog.get_logger()


def as_message(terms: Terms | None) -> Suspension | None:
    if terms is None:
        return None
    return Suspension(
        reason=terms.reason,
        until_ms=unix_ms(terms.until) if terms.until else 0,
        waits_for_match_id=terms.waits_for or "",
        by=terms.given_by,
    )


class Suspensions:
    def __init__(
        self, db: Database, bus: Bus, revocations: Revocations, notes: Notes, support_days: int
    ) -> None:
        self._db = db
        self._bus = bus
        self._revocations = revocations
        self._notes = notes
        self._support_days = support_days
        self._waiting: dict[str, str] = {}  # as last read: a match, by player
        self._announced: set[str] = set()  # and not yet seen by a reading

    async def listen(self) -> None:
        await self._bus.subscribe(
            subjects.LOGGED_OUT, LoggedOut, lambda m: self._announced.update(m.suspending_ids)
        )

    def unless_pending(self, handle: Handle) -> Handle:
        async def guard(request: Message, client: Client) -> Message:
            player_id = client.identity.player_id
            if player_id in self._waiting or player_id in self._announced:
                cause = "this account is about to be suspended, and can begin no match"
                raise ApiError("SUSPENSION_PENDING", cause)
            return await handle(request, client)

        return guard

    async def suspend(self, request: SetSuspendedRequest, by: str, *, by_support: bool) -> Case:
        if not 0 <= request.until_ms < _YEAR_9999_MS:
            raise invalid("until_ms must be a time in Unix milliseconds, or 0")
        player_id = request.player_id
        until = moment(request.until_ms) if request.until_ms else None
        match_id = await self._match_of(player_id) if request.after_match else None
        terms = Terms(request.reason, by, by_support, until, match_id)
        _, case = await store.change(
            self._db, player_id, lambda c, now: model.suspend(c, terms, now, self._support_days)
        )
        if case.account.suspended_at:
            await self.shut_out(player_id)
        else:
            self._announced.add(player_id)
            await self._bus.publish(subjects.LOGGED_OUT, LoggedOut(suspending_ids=[player_id]))
        metrics.SUSPENSIONS.labels("given").inc()
        return case

    async def lift(self, player_id: str, *, by_support: bool) -> Case:
        before, case = await store.change(
            self._db, player_id, lambda c, _: model.lift(c, by_support=by_support)
        )
        metrics.SUSPENSIONS.labels("lifted").inc(case != before)
        return case

    async def shut_out(self, player_id: str) -> None:
        """Ends the log-ins of an account that has been suspended."""
        at_ms = now_ms()
        await self._revocations.revoke_all_of(player_id)
        await self._notes.suspended(player_id, at_ms)

    async def read_waiting(self) -> None:
        # An announcement follows its commit, so this reading covers those heard before it.
        covered = set(self._announced)
        self._waiting = await store.waiting(self._db)
        self._announced -= covered

    async def poll(self) -> None:
        await self.read_waiting()
        for player_id in await store.served(self._db):
            before, case = await store.change(self._db, player_id, model.end_if_served)
            if case != before:
                metrics.SUSPENSIONS.labels("served").inc()
                log.info("suspension served", player_id=player_id)
        for player_id, match_id in self._waiting.items():
            if await self._match_of(player_id) != match_id:
                await self._begin(player_id, match_id)

    async def _begin(self, player_id: str, match_id: str) -> None:
        def after_match(case: Case, now: datetime) -> Case:
            return model.after_match(case, match_id, now)

        _, case = await store.change(self._db, player_id, after_match)
        if case.account.suspended_at:
            await self.shut_out(player_id)
            await store.change(self._db, player_id, lambda c, _: model.in_force(c, match_id))
            log.info("suspended after its match", player_id=player_id, match_id=match_id)

    async def _match_of(self, player_id: str) -> str | None:
        standing = await self._bus.call("matchmaker", GetStanding(player_id=player_id), Standing)
        return standing.match_id or None
