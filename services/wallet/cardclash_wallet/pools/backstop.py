"""Finishes the pools, and hands back the entries, that the matchmaker has lost or given up on."""

from collections.abc import Awaitable, Sequence

import structlog

from cardclash_proto.bus.v1.calls_pb2 import Caller, Nothing
from cardclash_proto.bus.v1.pools_pb2 import ClosePool, GetPoolStates, PoolStates, WithdrawEntry
from cardclash_runtime import metrics
from cardclash_runtime.bus.connection import Bus
from cardclash_runtime.database.connections import Database
from cardclash_runtime.errors import ApiError, UnavailableError
from cardclash_wallet.ledger.model import player_id_of
from cardclash_wallet.pools import store
from cardclash_wallet.pools.handlers import Pools

# A pool may be open for weeks, so it is asked about far less often than a pot.
SWEEPS_PER_CHECK = 12
_PATIENCE_S = 60
_POOLS_PER_CALL = 50

log = structlog.get_logger()


class PoolBackstop:
    def __init__(self, db: Database, bus: Bus, pools: Pools) -> None:
        self._db = db
        self._bus = bus
        self._pools = pools

    async def sweep(self) -> None:
        pool_ids = await store.open_longer_than(self._db, _PATIENCE_S)
        for start in range(0, len(pool_ids), _POOLS_PER_CALL):
            await self._check(pool_ids[start : start + _POOLS_PER_CALL])

    async def _check(self, pool_ids: Sequence[str]) -> None:
        # Read before asking, or an entry made meanwhile would seem unwanted.
        held = await store.held_longer_than(self._db, pool_ids, _PATIENCE_S)
        states = await self._bus.call("matchmaker", GetPoolStates(pool_ids=pool_ids), PoolStates)
        wanted = {live.pool_id: set(live.entry_ids) for live in states.live}
        closes = {close.pool_id: close for close in states.closes}
        for pool_id in pool_ids:
            if pool_id not in wanted:
                close = closes.get(pool_id, ClosePool(pool_id=pool_id))
                await _finish(pool_id, self._pools.close(close, Caller()))
        for entry in held:
            if entry.pool_id in wanted and entry.id not in wanted[entry.pool_id]:
                withdrawal = WithdrawEntry(
                    pool_id=entry.pool_id, entry_id=entry.id, player_id=player_id_of(entry.account)
                )
                await _finish(entry.pool_id, self._pools.withdraw(withdrawal, Caller()))


async def _finish(pool_id: str, step: Awaitable[Nothing]) -> None:
    try:
        await step
    except UnavailableError:
        raise
    except ApiError:
        return  # it has been logged and counted, and must not hold up the other pools
    metrics.SWEPT.inc()
    log.warning("the backstop has moved a pool's coins", pool_id=pool_id)
