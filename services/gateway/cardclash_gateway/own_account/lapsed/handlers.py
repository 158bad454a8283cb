"""Asks the other services about each lapsed guest. Every step is safe to repeat."""

import structlog

from cardclash_gateway import metrics
from cardclash_gateway.admin.erasure import Erasure
from cardclash_gateway.own_account.lapsed import store
from cardclash_proto.bus.v1.calls_pb2 import Caller
from cardclash_proto.v1.history_pb2 import ListMatchesRequest, ListMatchesResponse
from cardclash_proto.v1.wallet_pb2 import (
    TRANSFER_KIND_GRANT,
    GetStatementRequest,
    GetStatementResponse,
)
from cardclash_runtime.bus.connection import Bus
from cardclash_runtime.database.connections import Database
from cardclash_runtime.ids import FIRST_ID

log = structlog.get_logger()


class LapsedGuests:
    def __init__(self, db: Database, bus: Bus) -> None:
        self._db = db
        self._bus = bus

    async def purge(self) -> None:
        page = [FIRST_ID]
        while page := await store.waiting_after(self._db, page[-1]):
            for player_id in page:
                await self._look_at(player_id)

    async def _look_at(self, player_id: str) -> None:
        db = self._db
        is_unused = await store.is_out_of_reach(db, player_id) and await self._is_unused(player_id)
        if is_unused:
            await Erasure(db, self._bus).forget_at_matchmaker(player_id)
        async with db.transaction() as sql:
            is_purged = is_unused and await store.delete_guest(sql, player_id)
            await store.mark_done(sql, player_id)
        if is_purged:
            metrics.ACCOUNT_ACTIONS.labels("purge").inc()
            log.info("guest purged", player_id=player_id)

    async def _is_unused(self, player_id: str) -> bool:
        """It has played nothing, and has had no coins but its welcome grant."""
        bus, caller = self._bus, Caller(player_id=player_id)
        played = await bus.call(
            "match", ListMatchesRequest(page_size=1), ListMatchesResponse, caller
        )
        if played.matches:
            return False
        asked = GetStatementRequest(page_size=2)
        entries = (await bus.call("wallet", asked, GetStatementResponse, caller)).entries
        return [entry.kind for entry in entries] in ([], [TRANSFER_KIND_GRANT])
