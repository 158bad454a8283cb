"""Frees the players of a match that was refused or has ended.

Deleting the match's pairing is the key: a repeated event finds none, and does nothing.
"""

import structlog

from cardclash_engine.table.events import HOUSE_ACCOUNT, Occupant
from cardclash_matchmaker import metrics
from cardclash_matchmaker.activities import JUST_GONE
from cardclash_matchmaker.admission import brakes
from cardclash_matchmaker.lobbies.lobby import LockedLobby
from cardclash_matchmaker.queue import tickets
from cardclash_matchmaker.settings import MatchmakerSettings
from cardclash_proto.bus.v1.events_pb2 import MatchEnded, PotRefused
from cardclash_proto.v1.queue_pb2 import TICKET_STATE_QUEUED
from cardclash_runtime.bus.outbox import Outbox, Transaction
from cardclash_runtime.errors import reason_name

# A house that could not pay is asked again after this many of its usual waits.
_HOUSE_WAITS = 5

log = structlog.get_logger()


class Outcomes:
    def __init__(self, outbox: Outbox, settings: MatchmakerSettings) -> None:
        self._outbox = outbox
        self._settings = settings

    async def ended(self, endings: list[MatchEnded]) -> None:
        summaries = {ending.summary.id: ending.summary for ending in endings}
        async with self._outbox.db.transaction() as sql:
            for (match_id,) in await sql.fetch(
                """
                WITH freed AS (DELETE FROM matchmaker.activities WHERE match_id = ANY($1::uuid[]))
                DELETE FROM matchmaker.pairings WHERE match_id = ANY($1::uuid[])
                RETURNING match_id""",
                list(summaries),
            ):
                await brakes.note_ending(sql, summaries[match_id], self._settings.cooldown_s)

    async def refused(self, refusals: list[PotRefused]) -> None:
        for refusal in refusals:
            async with self._outbox.transaction() as tx:
                if await tx.sql.fetchval(
                    "DELETE FROM matchmaker.pairings WHERE match_id = $1 RETURNING true",
                    refusal.match_id,
                ):
                    await self._undo(tx, refusal)
                    log.info("pairing undone", match_id=refusal.match_id)

    async def _undo(self, tx: Transaction, refusal: PotRefused) -> None:
        seats = await tx.sql.fetch(
            "SELECT player_id, ticket_id, lobby_id FROM matchmaker.activities "
            "WHERE match_id = $1 ORDER BY player_id FOR UPDATE",
            refusal.match_id,
        )
        if lobby_id := seats[0]["lobby_id"]:
            lobby = await LockedLobby.lock(tx, "id", lobby_id)
            assert lobby
            await lobby.close("OTHER_CANNOT_PAY")
            return
        house_reason = refusal.reasons.get(HOUSE_ACCOUNT, 0)
        metrics.HOUSE_REFUSALS.inc(bool(house_reason))
        for player_id, ticket_id, _ in seats:
            if reason := refusal.reasons.get(Occupant(player_id).account):
                await tickets.end(tx, [player_id], reason_name(reason))
            elif await tx.sql.fetchval(
                "SELECT cancel_asked FROM matchmaker.tickets WHERE id = $1", ticket_id
            ):
                await tickets.end(tx, [player_id], reason=None)
            else:
                await self._queue_again(tx, player_id, ticket_id, house_reason)

    async def _queue_again(
        self, tx: Transaction, player_id: str, ticket_id: str, house_reason: int
    ) -> None:
        """The ticket keeps its time, and so goes to the head of the queue."""
        rows = await tx.sql.fetch(
            f"""
            WITH waiting AS (
                UPDATE matchmaker.activities
                SET match_id = NULL, seen_at = greatest(seen_at, {JUST_GONE}) WHERE player_id = $1
            )
            UPDATE matchmaker.tickets t
            SET state = {TICKET_STATE_QUEUED}, match_id = NULL, revision = revision + 1,
                reason = $3::smallint,
                house_at = CASE WHEN $3 = 0 THEN house_at ELSE now() + make_interval(secs => $4) END
            WHERE id = $2 RETURNING {tickets.TICKET}""",
            player_id,
            ticket_id,
            house_reason,
            _HOUSE_WAITS * self._settings.house_wait_s,
        )
        tickets.tell_owners(tx, rows)
