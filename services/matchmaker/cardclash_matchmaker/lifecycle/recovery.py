"""Finishes matches whose events were lost, as when NATS's store is wiped.

It asks the match service about the matches that are due. An ending is handled as if it had just
arrived. A match that has not started is announced again, and the wallet then repeats its answer,
so that covers a lost PotOpened or PotRefused too.
"""

from cardclash_matchmaker.lifecycle import model, store
from cardclash_matchmaker.lifecycle.handlers import announce
from cardclash_matchmaker.lifecycle.model import Match
from cardclash_proto.bus.v1.admin_pb2 import GetPairing
from cardclash_proto.bus.v1.calls_pb2 import Caller
from cardclash_proto.bus.v1.events_pb2 import Pairing
from cardclash_proto.v1.admin_pb2 import ListStuckRequest, ListStuckResponse
from cardclash_runtime import metrics
from cardclash_runtime.batcher import MAX_BATCH
from cardclash_runtime.bus import match_status
from cardclash_runtime.bus.connection import Bus
from cardclash_runtime.bus.inbox import Inbox
from cardclash_runtime.bus.outbox import Outbox


class Recovery:
    def __init__(self, outbox: Outbox, inbox: Inbox, bus: Bus, sweep_s: float) -> None:
        self._outbox = outbox
        self._inbox = inbox
        self._bus = bus
        self._sweep_s = sweep_s
        self._interruptions_seen = 0

    async def sweep(self) -> None:
        db = self._outbox.db
        # Long waits are for a bus that has been working. After a break any event may be missing.
        if (interruptions := self._inbox.interruptions) != self._interruptions_seen:
            await store.forget_checks(db)
            self._interruptions_seen = interruptions
        while due := await store.claim_due(db, self._sweep_s):
            await self._check(due)
            if len(due) < MAX_BATCH:
                return

    async def _check(self, due: list[Match]) -> None:
        status = await match_status.catch_up(self._bus, self._inbox, [match.id for match in due])
        # An ended match is gone by now, unless its ending was set aside: then it stays due.
        checked = [model.checked(m, m.id in status.live) for m in due if m.id not in status.ended]
        if not checked:
            return
        waits_s = {match: model.next_check_in_s(match, self._sweep_s) for match in checked}
        async with self._outbox.transaction() as tx:
            await store.reschedule(tx.sql, waits_s)
            if status.unstarted:
                for pairing in await store.pairings_of(tx.sql, status.unstarted):
                    announce(tx, pairing)
                    metrics.SWEPT.inc()

    async def overdue_s(self) -> float:
        return model.overdue_s(await store.longest_paired_s(self._outbox.db), self._sweep_s)

    async def list_stuck(self, request: ListStuckRequest, caller: Caller) -> ListStuckResponse:
        since = await store.older_than(self._outbox.db, request.older_than_s)
        return await match_status.list_stuck(self._bus, since, request.older_than_s)

    async def pairing(self, request: GetPairing, caller: Caller) -> Pairing:
        return next(iter(await store.pairings_of(self._outbox.db, [request.match_id])), Pairing())
