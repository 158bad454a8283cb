"""Finishes matches whose events were lost, as when NATS's store is wiped.

The matchmaker and the wallet each keep a table `(match_id, at, pairing)` of the matches that they
are waiting on. The sweep asks the match service about the old ones, so that live matches cost no
events: an ending is handled as if it had just arrived, and a match that never started is announced
again.
"""

from collections.abc import Callable
from dataclasses import dataclass

from cardclash_proto.bus.v1.calls_pb2 import Caller, Fates, GetFates
from cardclash_proto.bus.v1.events_pb2 import Pairing
from cardclash_proto.v1.admin_pb2 import ListStuckRequest, ListStuckResponse
from cardclash_runtime import metrics
from cardclash_runtime.batcher import MAX_BATCH
from cardclash_runtime.bus import subjects
from cardclash_runtime.bus.connection import Bus
from cardclash_runtime.bus.inbox import Inbox
from cardclash_runtime.bus.outbox import Outbox
from cardclash_runtime.ids import now_ms, unix_ms

_MAX_LISTED = 100


@dataclass(frozen=True)
class Sweeper:
    bus: Bus
    outbox: Outbox
    inbox: Inbox
    table: str
    subject_of: Callable[[Pairing], str]
    older_than_s: float

    async def sweep(self) -> None:
        rows = await self.outbox.db.fetch(
            f"SELECT match_id FROM {self.table} WHERE at < now() - make_interval(secs => $1)",
            self.older_than_s,
        )
        for start in range(0, len(rows), MAX_BATCH):
            await self._finish([row[0] for row in rows[start : start + MAX_BATCH]])

    async def _finish(self, match_ids: list[str]) -> None:
        fates = await self.bus.call("match", GetFates(match_ids=match_ids), Fates)
        if fates.ended:
            endings = [ending.SerializeToString() for ending in fates.ended]
            await self.inbox.deliver(subjects.MATCH_ENDED, endings)
        unstarted = set(match_ids) - set(fates.live) - {e.summary.id for e in fates.ended}
        if not unstarted:
            return
        async with self.outbox.transaction() as tx:
            for (body,) in await tx.sql.fetch(
                f"SELECT pairing FROM {self.table} WHERE match_id = ANY($1::uuid[])",
                list(unstarted),
            ):
                pairing = Pairing.FromString(body)
                tx.announce(self.subject_of(pairing), pairing)
                metrics.SWEPT.inc()

    async def list_stuck(self, request: ListStuckRequest, caller: Caller) -> ListStuckResponse:
        """The oldest matches that are waited on but are not being played."""
        answer = ListStuckResponse()
        rows = await self.outbox.db.fetch(
            f"SELECT match_id, at FROM {self.table} "
            "WHERE at < now() - make_interval(secs => $1) ORDER BY at",
            request.older_than_s,
        )
        while rows and len(answer.stuck) < _MAX_LISTED:
            since, rows = dict(map(tuple, rows[:MAX_BATCH])), rows[MAX_BATCH:]
            fates = await self.bus.call("match", GetFates(match_ids=since), Fates)
            # A match that has only just ended is about to be closed.
            ended = {end.summary.id: end.summary.ending.ended_at_ms for end in fates.ended}
            overdue_ms = now_ms() - 1000 * request.older_than_s
            for match_id, at in since.items():
                if match_id not in fates.live and ended.get(match_id, 0) <= overdue_ms:
                    kind = "not_closed" if match_id in ended else "not_started"
                    answer.stuck.add(kind=kind, match_id=match_id, since_ms=unix_ms(at))
        del answer.stuck[_MAX_LISTED:]
        return answer
