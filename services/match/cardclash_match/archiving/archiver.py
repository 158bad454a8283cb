"""Walks the endings in their sealed order, a batch to a transaction.

A batch's rows are replaced only once its copy has been read back, in the transaction that moves
the walk on. So a run can be killed at any moment, and any number can run at once.
"""

from collections.abc import AsyncIterator, Callable, Sequence

from cardclash_match.archiving import model, store
from cardclash_match.archiving.model import Log, Progress, Report
from cardclash_match.logs import segments
from cardclash_match.logs.model import LogRow
from cardclash_match.logs.objects import MissingError, Objects, StoreError
from cardclash_match.logs.segments import Segment
from cardclash_runtime.database.connections import Database

# In matches. A batch that is archived is one segment.
FOLD_BATCH, ARCHIVE_BATCH = 500, 2000
_READ_AT_ONCE = 250
_BATCH_TIMEOUT_S = 60


class Archiver:
    def __init__(self, db: Database, tell: Callable[[Report], None] = lambda _: None) -> None:
        self._db = db
        self._tell = tell
        self.report = Report()

    async def fold(self, before_ms: int) -> None:
        stop = await store.leaves_before(self._db, before_ms)
        while (was := await store.progress(self._db)).folded_to < stop:
            batch = range(was.folded_to, min(stop, was.folded_to + FOLD_BATCH))
            rows = [model.folded(log) for log in await self._logs_in(batch)]
            if await self._commit(was, was._replace(folded_to=batch.stop), rows):
                self.report.folded += len(rows)
            self._tell(self.report)

    async def archive(self, objects: Objects, before_ms: int) -> None:
        latest = await store.latest_segment(self._db)
        if latest and (problem := await problem_with(objects, latest)):
            raise StoreError(
                f"its latest segment {problem}, so it may not be the archive that holds the others"
            )
        stop = await store.leaves_before(self._db, before_ms)
        while (was := await store.progress(self._db)).archived_to < stop:
            batch = range(was.archived_to, min(stop, was.archived_to + ARCHIVE_BATCH))
            logs = await self._logs_in(batch)
            if await store.progress(self._db) != was:
                continue
            segment = await _write(objects, logs) if logs else None
            rows = _pointers(logs, segment) if segment else []
            now = Progress(max(was.folded_to, batch.stop), batch.stop)
            if await self._commit(was, now, rows, segment) and segment:
                self.report.archived += len(rows)
                self.report.segments += 1
                self.report.bytes += len(segment.data)
            self._tell(self.report)

    async def check(self, objects: Objects) -> AsyncIterator[tuple[str, str | None]]:
        """Each segment's name, and what is wrong with it."""
        page = [b""]
        while page := await store.segments_after(self._db, page[-1]):
            for digest in page:
                yield segments.name_of(digest), await problem_with(objects, digest)

    async def _logs_in(self, batch: range) -> list[Log]:
        """Any that is damaged stays as it is, for auditors to see."""
        logs = []
        for start in batch[::_READ_AT_ONCE]:
            some = await store.sealed_in(self._db, range(start, batch.stop)[:_READ_AT_ONCE])
            stored = await store.read_rows(self._db, (sealed.match_id for sealed in some))
            for sealed in some:
                rows = stored[sealed.match_id]
                if model.is_evidence(rows) or (rows and segments.place_in(rows[0].events)):
                    continue
                if log := model.checked(sealed, rows):
                    logs.append(log)
                else:
                    self.report.note_damage(sealed.match_id)
        return logs

    async def _commit(
        self, was: Progress, now: Progress, rows: Sequence[LogRow], segment: Segment | None = None
    ) -> bool:
        async with self._db.transaction(timeout_s=_BATCH_TIMEOUT_S) as sql:
            if not await store.move_on(sql, was, now):
                return False
            await store.replace_logs(sql, rows)
            if segment:
                await store.add_segment(sql, segment)
            stored = await store.read_rows(sql, (row.match_id for row in rows))
            assert stored == {row.match_id: [row] for row in rows}, "the new rows read back wrong"
        return True


async def problem_with(objects: Objects, digest: bytes) -> str | None:
    try:
        data = await objects.get(segments.name_of(digest))
    except MissingError:
        return "is missing"
    return None if segments.digest_of(data) == digest else "has changed"


async def _write(objects: Objects, logs: Sequence[Log]) -> Segment:
    events = {log.match_id: list(log.events) for log in logs}
    segment = segments.pack(events)
    await objects.put(name := segments.name_of(segment.digest), segment.data)
    if (copy := await objects.get(name)) != segment.data:
        raise StoreError(f"{name} does not read back as it was written")
    found: dict[str, list[bytes]] = {}
    for place in set(segment.places.values()):
        member = segments.unpack(copy[place.start :][: place.length])
        found |= {m: log for m, log in member.items() if segment.places[m] == place}
    assert found == events, "the segment does not hold its logs"
    return segment


def _pointers(logs: Sequence[Log], segment: Segment) -> list[LogRow]:
    """The row stays, since it is also the claim that keeps a late pairing from starting again."""
    return [
        LogRow(log.match_id, 0, log.head, segments.pointer_to(segment.places[log.match_id]))
        for log in logs
    ]
