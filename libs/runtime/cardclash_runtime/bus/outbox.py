"""Commits events with the change that they announce, and relays them to JetStream afterwards."""

import asyncio
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from datetime import timedelta
from typing import NamedTuple

import nats.errors
import structlog
from google.protobuf.message import Message
from sqlalchemy import Float, LargeBinary, MetaData, Text, all_, any_, delete, func, insert, select

from cardclash_proto.bus.v1.events_pb2 import Notices
from cardclash_runtime import metrics
from cardclash_runtime.batcher import MAX_BATCH, Backlog
from cardclash_runtime.bus import subjects
from cardclash_runtime.bus.connection import Bus
from cardclash_runtime.bus.parts import in_parts
from cardclash_runtime.database.clock import is_before
from cardclash_runtime.database.connections import Connection, Database
from cardclash_runtime.database.statements import ID, Precompiled, Rows, array
from cardclash_runtime.database.tables import outbox_table
from cardclash_runtime.ids import new_id
from cardclash_runtime.tracing import matches as tracing

SWEEP_S = 1.0
_PUBLISH_TIMEOUT_S = 2
# Until then a row is taken to be on its way from the process that committed it.
_LEFT_BEHIND = timedelta(seconds=2)

ANNOUNCEMENTS = Rows("announcements", id=ID, subject=Text, body=LargeBinary)

log = structlog.get_logger()


class Announcement(NamedTuple):
    id: str
    subject: str
    body: bytes


def announcement(subject: str, event: Message) -> Announcement:
    # Deterministic, because an inbox knows a repeat by its bytes.
    return Announcement(new_id(), subject, event.SerializeToString(deterministic=True))


class Transaction(NamedTuple):
    sql: Connection
    announcements: list[Announcement]

    def announce(self, subject: str, event: Message) -> None:
        for part in in_parts(event) if isinstance(event, Notices) else [event]:
            self.announcements.append(announcement(subject, part))


class Outbox:
    def __init__(self, db: Database, service: str) -> None:
        self.db = db
        self.table = outbox_table(MetaData(service))
        self._insert = Precompiled(
            insert(self.table).from_select(["id", "subject", "body"], select(ANNOUNCEMENTS.table))
        )
        self.committed: Backlog[Announcement] = Backlog(interval_s=0)

    @asynccontextmanager
    async def transaction(self) -> AsyncIterator[Transaction]:
        async with self.db.transaction() as sql:
            transaction = Transaction(sql, [])
            yield transaction
            if transaction.announcements:
                await sql.execute(self._insert, **ANNOUNCEMENTS.bind(transaction.announcements))
        self.hand_over(transaction.announcements)

    def hand_over(self, committed: Iterable[Announcement]) -> None:
        """Spares the relay a query. What is never handed over is found by its sweep."""
        for row in committed:
            self.committed.put(row)


class Relay:
    """Publishes each outbox row at least once, and then deletes it."""

    def __init__(self, outbox: Outbox, bus: Bus) -> None:
        self._outbox = outbox
        self._bus = bus
        self._jetstream = bus.client.jetstream()
        self._published: set[str] = set()
        self.trouble = ""  # why rows are left behind, for as long as some cannot be published
        table, done = outbox.table, array("done", ID)
        age_s = func.extract("epoch", func.now() - table.c.at).cast(Float).label("age_s")
        # Not `id > cursor`, which would skip rows that commit out of order.
        self._delete_done_and_find_rest = Precompiled(
            select(table.c.id, table.c.subject, table.c.body, age_s)
            .where(is_before(table.c.at, func.now() - _LEFT_BEHIND), table.c.id != all_(done))
            .order_by(table.c.id)
            .limit(MAX_BATCH)
            .add_cte(delete(table).where(table.c.id == any_(done)).cte("deleted"))
        )

    async def run(self) -> None:
        while True:
            await self._publish_all(await self._outbox.committed.take())

    async def sweep(self) -> None:
        while True:
            done = list(self._published)
            rows = await self._outbox.db.fetch(self._delete_done_and_find_rest, done=done)
            self._published.difference_update(done)
            metrics.OUTBOX_AGE.set(rows[0].age_s if rows else 0)
            left_behind = [Announcement(r.id, r.subject, r.body) for r in rows]
            self.trouble = await self._publish_all(left_behind)
            if len(rows) < MAX_BATCH or rows[-1].id not in self._published:
                return

    async def _publish_all(self, rows: list[Announcement]) -> str:
        """Why one of them was not published, if any."""
        return next(filter(None, await asyncio.gather(*map(self._publish, rows))), "")

    async def _publish(self, row: Announcement) -> str:
        try:
            with tracing.announcing(row.subject, row.body):
                if self._bus.is_direct and row.subject in subjects.NOTICES:
                    await self._publish_to_each_player(Notices.FromString(row.body))
                else:
                    await self._jetstream.publish(row.subject, row.body, timeout=_PUBLISH_TIMEOUT_S)
        except nats.errors.MaxPayloadError:
            # It never will go. A match is seen through by asking, and notices by a new snapshot.
            size = len(row.body)
            log.error("an event too large for NATS was dropped", subject=row.subject, bytes=size)
            metrics.BUGS.inc()
        except nats.errors.Error as error:
            metrics.PUBLISH_FAILURES.inc()  # the row stays, for the sweep
            return f"cannot publish {row.subject}: {error}"
        self._published.add(row.id)
        return ""

    async def _publish_to_each_player(self, notices: Notices) -> None:
        """Raises unless NATS has them. No gateway reads notices from the stream in any case."""
        client = self._bus.client
        for notice in notices.notices:
            subject = subjects.to_player(self._bus.service, notice.player_id, Notices.__name__)
            await client.publish(subject, Notices(notices=[notice]).SerializeToString())
        await asyncio.sleep(0)  # or nats-py's ping would overtake them
        await client.flush(_PUBLISH_TIMEOUT_S)
