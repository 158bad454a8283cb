"""Which waiting players have a stream. Tickets without one are dropped."""

import asyncio
from contextlib import suppress

from cardclash_matchmaker.activities import store as activities
from cardclash_matchmaker.players import model
from cardclash_matchmaker.queue import tickets
from cardclash_matchmaker.queue.model import NOT_CONNECTED
from cardclash_proto.bus.v1.calls_pb2 import Presence, RollCall
from cardclash_runtime.batcher import Backlog
from cardclash_runtime.bus import subjects
from cardclash_runtime.bus.connection import Bus
from cardclash_runtime.bus.outbox import Outbox
from cardclash_runtime.errors import UnavailableError

ASK_EVERY_S = 1.0
_PLAYERS_PER_CALL = 10_000


class PresenceTracker:
    def __init__(self, outbox: Outbox, bus: Bus, grace_s: float) -> None:
        self._outbox = outbox
        self._bus = bus
        self._grace_s = grace_s
        self._reports: Backlog[Presence] = Backlog(interval_s=0.02)
        self._contact = model.Contact()

    async def record_reports(self) -> None:
        loop = asyncio.get_running_loop()
        await self._bus.subscribe(subjects.PRESENCE, Presence, self._reports.put)
        while True:
            connected: dict[str, bool] = {}
            for report in await self._reports.take():
                connected |= dict.fromkeys(report.gone, False) | dict.fromkeys(report.present, True)
            with suppress(UnavailableError):
                if connected:
                    await activities.mark_seen(self._outbox.db, connected)
                self._contact = model.heard(self._contact, loop.time())

    async def ask_gateways(self) -> None:
        waiting = await activities.waiting(self._outbox.db, self._grace_s)
        await self._call_the_roll(list(waiting))
        silent = [player_id for player_id, is_overdue in waiting.items() if is_overdue]
        now_s = asyncio.get_running_loop().time()
        if silent and model.silence_means_gone(self._contact, now_s, self._grace_s):
            async with self._outbox.transaction() as tx:
                gone = await activities.lock_queued_and_absent(tx.sql, silent)
                await tickets.end(tx, gone, NOT_CONNECTED)

    async def _call_the_roll(self, player_ids: list[str]) -> None:
        if self._bus.is_direct and player_ids:
            for player_id in player_ids:
                await self._bus.publish_to_player(player_id, RollCall(player_ids=[player_id]))
            # Every gateway answers this, which tells an absent player from an outage.
            await self._bus.publish(subjects.ROLL_CALL, RollCall())
            return
        for start in range(0, len(player_ids), _PLAYERS_PER_CALL):
            question = RollCall(player_ids=player_ids[start : start + _PLAYERS_PER_CALL])
            await self._bus.publish(subjects.ROLL_CALL, question)
