"""A tournament's coins. What is owed is saved first, and the wallet is asked until it answers."""

from dataclasses import replace

from google.protobuf.message import Message

from cardclash_engine.tournament import events
from cardclash_engine.tournament.commands import CallOff, Enter
from cardclash_engine.tournament.events import CallOffReason, Finished, Terms
from cardclash_matchmaker.brackets import model, store
from cardclash_matchmaker.brackets.entries import store as entry_store
from cardclash_matchmaker.brackets.model import Entry, Pool, Stage
from cardclash_matchmaker.tournaments import record
from cardclash_matchmaker.tournaments.changes import Change, changing
from cardclash_matchmaker.tournaments.record import Record
from cardclash_proto.bus.v1 import pools_pb2 as wallet
from cardclash_proto.bus.v1.calls_pb2 import Caller, CheckFunds, Nothing
from cardclash_runtime.bus.connection import Bus
from cardclash_runtime.bus.outbox import Outbox
from cardclash_runtime.errors import ApiError, from_proto

# Within a request's patience.
_ASK_TIMEOUT_S = 2.0


class PrizePools:
    def __init__(self, outbox: Outbox, bus: Bus) -> None:
        self._outbox = outbox
        self._bus = bus

    async def catch_up(self, change: Change) -> None:
        """Whatever the wallet was owed when this change had been committed."""
        listing, tournament = change.listing, change.tournament
        if listing.pool in (Pool.NONE, Pool.CLOSED):
            return
        if tournament.ending:
            await self._close(change.record)
        elif listing.pool == Pool.WANTED:
            await self.open(tournament.terms)
        else:
            for entry in await entry_store.unanswered(self._outbox.db, listing.id):
                if entry.stage is Stage.RETURNING:
                    await self._hand_back(entry)
                elif entry.since_ms + model.SOON_MS <= change.now_ms:
                    await self.pay(entry)

    async def open(self, terms: Terms) -> None:
        """If the house cannot pay its sum, the tournament is called off."""
        pool_id = terms.tournament_id
        request = wallet.OpenPool(pool_id=pool_id, fee=terms.fee, house_coins=terms.house_coins)
        refusal = await self._ask(request)
        async with self._outbox.transaction() as tx, changing(tx, pool_id) as change:
            if refusal:
                change.decide(CallOff(CallOffReason.SERVER))
            elif change.listing.pool == Pool.WANTED:
                change.listing = replace(change.listing, pool=Pool.OPEN)

    async def pay(self, entry: Entry) -> ApiError | None:
        """The wallet's refusal, if any. Even without one, the entry may have come too late."""
        pool_id, player_id = entry.tournament_id, entry.entrant.player_id
        request = wallet.EnterPool(pool_id=pool_id, entry_id=entry.id, player_id=player_id)
        refusal = await self._ask(request)
        async with self._outbox.transaction() as tx, changing(tx, pool_id) as change:
            if any(e.stage is Stage.PAYING for e in await entry_store.by_ids(tx.sql, [entry.id])):
                await (entry_store.remove(tx.sql, [entry.id]) if refusal else seat(change, entry))
        return refusal

    async def _hand_back(self, entry: Entry) -> None:
        pool_id, player_id = entry.tournament_id, entry.entrant.player_id
        await self._order(
            wallet.WithdrawEntry(pool_id=pool_id, entry_id=entry.id, player_id=player_id)
        )
        async with self._outbox.transaction() as tx, changing(tx, pool_id):
            await entry_store.remove(tx.sql, [entry.id])

    async def _close(self, ended: Record) -> None:
        request = _closing(ended)
        await self._order(request)
        async with self._outbox.transaction() as tx, changing(tx, request.pool_id) as change:
            change.listing = replace(change.listing, pool=Pool.CLOSED)
            await entry_store.remove_unanswered(tx.sql, request.pool_id)

    async def _ask(self, request: Message) -> ApiError | None:
        answer = await self._bus.call(
            "wallet", request, wallet.PoolAnswer, timeout_s=_ASK_TIMEOUT_S, carrier=CheckFunds
        )
        return from_proto(answer.refusal) if answer.HasField("refusal") else None

    async def _order(self, request: Message) -> None:
        await self._bus.call(
            "wallet", request, Nothing, timeout_s=_ASK_TIMEOUT_S, carrier=CheckFunds
        )

    async def states(self, request: wallet.GetPoolStates, caller: Caller) -> wallet.PoolStates:
        answer = wallet.PoolStates()
        for pool_id in request.pool_ids:
            # Locked, or an entry that is being seated could be in neither the record nor the rows.
            async with self._outbox.db.transaction() as sql:
                if (locked := await store.lock(sql, pool_id)) is None:
                    continue
                now = await record.load(sql, locked[0])
                unanswered = await entry_store.unanswered(sql, pool_id)
            if now.tournament.ending:
                answer.closes.append(_closing(now))
            else:
                seated = [entry.entry_id for entry in now.tournament.entries.values()]
                paying = [entry.id for entry in unanswered if entry.stage is Stage.PAYING]
                answer.live.add(pool_id=pool_id, entry_ids=seated + paying)
        return answer


async def seat(change: Change, entry: Entry) -> None:
    """Enter one that has paid, or hand it back if it is too late."""
    player_id, tournament = entry.entrant.player_id, change.tournament
    fills_it = model.is_open(tournament) and len(tournament.entries) + 1 == tournament.terms.size
    is_busy = fills_it and not await change.withdraw_those_in_play(player_id)
    if is_busy or change.decide(Enter(events.Entry(player_id, entry.id, entry.entropy))):
        await change.hand_back([entry.id])


def _closing(ended: Record) -> wallet.ClosePool:
    request = wallet.ClosePool(pool_id=ended.tournament.terms.tournament_id, head=ended.head)
    if isinstance(ending := ended.tournament.ending, Finished):
        request.entrants.update({s.player_id: s.prize for s in ending.standings})
    return request
