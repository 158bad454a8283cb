"""Which waiting players have a stream. Tickets without one are dropped."""

import asyncio
import math
from contextlib import suppress

from cardclash_matchmaker.activities import JUST_GONE, PRESENT_S
from cardclash_matchmaker.queue import tickets
from cardclash_proto.bus.v1.calls_pb2 import Presence, RollCall
from cardclash_runtime.batcher import Backlog
from cardclash_runtime.bus import subjects
from cardclash_runtime.bus.connection import Bus
from cardclash_runtime.bus.outbox import Outbox
from cardclash_runtime.database.connections import Database, columns
from cardclash_runtime.errors import UnavailableError

ROLL_CALL_S = 1.0
_PLAYERS_PER_CALL = 10_000


async def mark(db: Database, connected: dict[str, bool]) -> None:
    await db.fetch(
        f"""
        UPDATE matchmaker.activities a
        SET seen_at = CASE WHEN p.connected THEN now() ELSE least(seen_at, {JUST_GONE}) END
        FROM unnest($1::uuid[], $2::bool[]) p (player_id, connected)
        WHERE a.player_id = p.player_id AND a.player_id IN (
            SELECT player_id FROM matchmaker.activities
            WHERE player_id = ANY($1::uuid[]) AND match_id IS NULL FOR UPDATE SKIP LOCKED
        )""",
        *columns(connected.items(), 2),
    )


class RollKeeper:
    def __init__(self, outbox: Outbox, bus: Bus, grace_s: float) -> None:
        self._outbox = outbox
        self._bus = bus
        self._grace_s = grace_s
        self._reports: Backlog[Presence] = Backlog(interval_s=0.02)
        self._heard_at_s = self._heard_since_s = -math.inf

    async def run(self) -> None:
        loop = asyncio.get_running_loop()
        await self._bus.subscribe(subjects.PRESENCE, Presence, self._reports.put)
        while True:
            connected: dict[str, bool] = {}
            for report in await self._reports.take():
                connected |= dict.fromkeys(report.gone, False) | dict.fromkeys(report.present, True)
            with suppress(UnavailableError):
                if connected:
                    await mark(self._outbox.db, connected)
                if loop.time() - self._heard_at_s > PRESENT_S:
                    self._heard_since_s = loop.time()
                self._heard_at_s = loop.time()

    async def call_roll(self) -> None:
        waiting = await self._outbox.db.fetch(
            f"SELECT player_id, ticket_id IS NOT NULL "
            f"AND seen_at < {JUST_GONE} - make_interval(secs => $1) "
            "FROM matchmaker.activities WHERE match_id IS NULL",
            self._grace_s,
        )
        for start in range(0, len(waiting), _PLAYERS_PER_CALL):
            player_ids = [row[0] for row in waiting[start : start + _PLAYERS_PER_CALL]]
            await self._bus.publish(subjects.ROLL_CALL, RollCall(player_ids=player_ids))
        now_s = asyncio.get_running_loop().time()
        # Silence means that a player is gone only if the gateways have been answering meanwhile.
        answering = (
            now_s - self._heard_at_s < PRESENT_S and now_s - self._heard_since_s > self._grace_s
        )
        if answering and (gone := [player_id for player_id, is_gone in waiting if is_gone]):
            await self._drop(gone)

    async def _drop(self, player_ids: list[str]) -> None:
        async with self._outbox.transaction() as tx:
            still_gone = await tx.sql.fetch(
                "SELECT player_id FROM matchmaker.activities WHERE player_id = ANY($1::uuid[]) "
                f"AND match_id IS NULL AND ticket_id IS NOT NULL AND seen_at < {JUST_GONE} "
                "LIMIT 1000 FOR UPDATE SKIP LOCKED",
                player_ids,
            )
            await tickets.end(tx, [row[0] for row in still_gone], "NOT_CONNECTED")
