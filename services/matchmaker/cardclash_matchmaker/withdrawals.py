"""Ends the tickets and lobbies whose fee is no longer on offer. Nobody has paid it yet.

It is a sweep and no part of the change itself, since a ticket can come back from a refused pot,
or be given by a 0.1.0 replica. Pairing and starting look at the fees for themselves.
"""

from cardclash_matchmaker import metrics
from cardclash_matchmaker.admission.availability import Availability
from cardclash_matchmaker.fees import store
from cardclash_matchmaker.fees.model import Offer
from cardclash_matchmaker.lobbies import changes
from cardclash_matchmaker.lobbies import model as lobbies
from cardclash_matchmaker.lobbies.store import all_open
from cardclash_matchmaker.queue import tickets
from cardclash_matchmaker.queue.model import FEE_WITHDRAWN
from cardclash_runtime.bus.outbox import Outbox

SWEEP_S = 1
# SQL cannot see a lobby's fee. So all are read, but only this often unless the fees have changed.
_SWEEPS_BETWEEN_LOBBIES = 30
_TICKETS_AT_ONCE = 2000


class Withdrawals:
    def __init__(self, outbox: Outbox, availability: Availability) -> None:
        self._outbox = outbox
        self._fees = availability.fees
        self._availability = availability
        self._swept: Offer | None = None
        self._sweeps = 0

    async def sweep(self) -> None:
        db, load = self._outbox.db, self._availability.load
        offer = await self._fees.offer(db)
        metrics.FEES_SET.set(offer.set_by_operator)
        metrics.FEE.labels("lowest").set(offer.fees[0])
        metrics.FEE.labels("highest").set(offer.fees[-1])
        if load.queued and await store.any_queued_outside(db, offer):
            await self._drop_tickets()
        self._sweeps += 1
        if offer != self._swept or self._sweeps % _SWEEPS_BETWEEN_LOBBIES == 0:
            for lobby in await all_open(db):
                if not offer.has(lobby.format.fee):
                    await self._close(lobby.id)
            self._swept = offer

    async def _drop_tickets(self) -> None:
        async with self._outbox.transaction() as tx:
            offer = await self._fees.offer(tx.sql)
            player_ids = await store.lock_queued_outside(tx.sql, offer, _TICKETS_AT_ONCE)
            await tickets.end(tx, player_ids, FEE_WITHDRAWN)

    async def _close(self, lobby_id: str) -> None:
        async with self._outbox.transaction() as tx:
            lobby = await changes.lock(tx, lobby_id)
            if lobby.is_open and not (await self._fees.offer(tx.sql)).has(lobby.format.fee):
                await changes.apply(tx, lobby, lobbies.close(lobby, "INVALID_FEE"))
