"""Commits events with the change that they announce, and relays them to JetStream afterwards."""

import asyncio
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from typing import NamedTuple

import nats.errors
from google.protobuf.message import Message

from cardclash_runtime import metrics
from cardclash_runtime.batcher import MAX_BATCH, Backlog
from cardclash_runtime.bus import Bus
from cardclash_runtime.database import Connection, Database, columns
from cardclash_runtime.ids import new_id

SWEEP_S = 1.0
_PUBLISH_TIMEOUT_S = 2.0


class Announcement(NamedTuple):
    id: str
    subject: str
    body: bytes


def announcement(subject: str, event: Message) -> Announcement:
    return Announcement(new_id(), subject, event.SerializeToString())


class Transaction(NamedTuple):
    sql: Connection
    announcements: list[Announcement]

    def announce(self, subject: str, event: Message) -> None:
        self.announcements.append(announcement(subject, event))


class Outbox:
    def __init__(self, db: Database, service: str) -> None:
        self.db = db
        self.table = f"{service}.outbox"
        self.committed: Backlog[Announcement] = Backlog(interval_s=0)

    @asynccontextmanager
    async def transaction(self) -> AsyncIterator[Transaction]:
        async with self.db.transaction() as sql:
            transaction = Transaction(sql, [])
            yield transaction
            if transaction.announcements:
                await sql.execute(
                    f"INSERT INTO {self.table} (id, subject, body) "
                    "SELECT * FROM unnest($1::uuid[], $2::text[], $3::bytea[])",
                    *columns(transaction.announcements, 3),
                )
        self.hand_over(transaction.announcements)

    def hand_over(self, committed: Iterable[Announcement]) -> None:
        """Spares the relay a query. What is never handed over is found by its sweep."""
        for row in committed:
            self.committed.put(row)


class Relay:
    """Publishes each outbox row at least once, and then deletes it."""

    def __init__(self, outbox: Outbox, bus: Bus) -> None:
        self._outbox = outbox
        self._jetstream = bus.client.jetstream()
        self._published: set[str] = set()

    async def run(self) -> None:
        while True:
            await self._publish_all(await self._outbox.committed.take())

    async def sweep(self) -> None:
        db, table = self._outbox.db, self._outbox.table
        while True:
            done = list(self._published)
            # Not `id > cursor`, which would skip rows that commit out of order.
            rows = await db.fetch(
                f"""
                WITH deleted AS (DELETE FROM {table} WHERE id = ANY($1::uuid[]))
                SELECT id, subject, body, extract(epoch FROM now() - at)::float AS age_s
                FROM {table} WHERE at < now() - interval '2 s' AND id <> ALL($1::uuid[])
                ORDER BY id LIMIT {MAX_BATCH}""",
                done,
            )
            self._published.difference_update(done)
            metrics.OUTBOX_AGE.set(rows[0]["age_s"] if rows else 0)
            await self._publish_all([Announcement(r["id"], r["subject"], r["body"]) for r in rows])
            if len(rows) < MAX_BATCH or rows[-1]["id"] not in self._published:
                return

    async def _publish_all(self, rows: list[Announcement]) -> None:
        await asyncio.gather(*map(self._publish, rows))

    async def _publish(self, row: Announcement) -> None:
        try:
            await self._jetstream.publish(row.subject, row.body, timeout=_PUBLISH_TIMEOUT_S)
        except nats.errors.Error:
            metrics.PUBLISH_FAILURES.inc()  # the row stays, for the sweep
        else:
            self._published.add(row.id)
