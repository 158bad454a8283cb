"""Finishes open pots whose events were lost.

The matchmaker sees each match through, and its repeats bring a pot's lost opening again. But it
forgets a match once it has the ending, which the wallet may have missed. So the wallet asks too:
at once after a break in the flow of events, and otherwise seldom.
"""

from cardclash_proto.bus.v1.calls_pb2 import Caller
from cardclash_proto.v1.admin_pb2 import ListStuckRequest, ListStuckResponse
from cardclash_runtime import metrics
from cardclash_runtime.batcher import MAX_BATCH
from cardclash_runtime.bus import match_status, subjects
from cardclash_runtime.bus.connection import Bus
from cardclash_runtime.bus.inbox import Inbox
from cardclash_runtime.bus.outbox import Outbox
from cardclash_wallet.pots import store

# No ended match may hold its pot for 30 s.
_SWEEPS_PER_CHECK = 4


class Backstop:
    def __init__(self, outbox: Outbox, inbox: Inbox, bus: Bus, sweep_s: float) -> None:
        self._outbox = outbox
        self._inbox = inbox
        self._bus = bus
        self._sweep_s = sweep_s
        self._sweeps_since_check = 0
        self._interruptions_seen = 0

    async def sweep(self) -> None:
        """A check that fails is made again at the next sweep."""
        self._sweeps_since_check += 1
        interruptions = self._inbox.interruptions
        if interruptions != self._interruptions_seen:
            await self._check(older_than_s=0)
        elif self._sweeps_since_check >= _SWEEPS_PER_CHECK:
            await self._check(older_than_s=self._sweep_s)
        else:
            return
        self._sweeps_since_check, self._interruptions_seen = 0, interruptions

    async def _check(self, older_than_s: float) -> None:
        match_ids = list(await store.open_longer_than(self._outbox.db, older_than_s))
        for start in range(0, len(match_ids), MAX_BATCH):
            batch = match_ids[start : start + MAX_BATCH]
            status = await match_status.catch_up(self._bus, self._inbox, batch)
            if status.unstarted:
                await self._announce_again(status.unstarted)

    async def _announce_again(self, match_ids: list[str]) -> None:
        """Only a match's ending refunds its pot, so even one that is long overdue must start."""
        async with self._outbox.transaction() as tx:
            for pairing in await store.open_pairings(tx.sql, match_ids):
                tx.announce(subjects.POT_OPENED, pairing)
                metrics.SWEPT.inc()

    async def list_stuck(self, request: ListStuckRequest, caller: Caller) -> ListStuckResponse:
        since = await store.open_longer_than(self._outbox.db, request.older_than_s)
        return await match_status.list_stuck(self._bus, since, request.older_than_s)
