"""Keeps ratings up with the sealed log.

Leaves commit in the order of their positions, so a cursor skips none. A round locks the cursor, and
moves it in the transaction that stores its changes. So each match counts once, whatever crashes and
however many replicas follow. A round starts from the changes before its first leaf, and so it can
also go over old leaves again: that is a rebuild.
"""

import asyncio
from collections.abc import Sequence

import psycopg
import structlog
from google.protobuf.message import DecodeError

from cardclash_log import views
from cardclash_match import metrics
from cardclash_match.logs.archive import Archive
from cardclash_match.logs.bugs import report_bug
from cardclash_match.logs.store import read_logs
from cardclash_match.records.access import Access
from cardclash_match.records.ratings import model, store
from cardclash_proto.bus.v1.events_pb2 import MatchEnded
from cardclash_runtime.database.connections import Database, Sql
from cardclash_runtime.errors import ApiError, UnavailableError
from cardclash_runtime.ids import is_id
from cardclash_runtime.metrics import BUGS
from cardclash_runtime.paging import MAX_KEY

BATCH_SIZE = 200
_RETRY_S = 1.0
_AFTER_FAILURE_S = 10.0

log = structlog.get_logger()


async def rate_batch(db: Database, archive: Archive, again_from: int = MAX_KEY) -> int | None:
    """From the cursor, or from that earlier position. Returns the next, or None at the end."""
    async with db.transaction() as sql:
        cursor = await store.lock_cursor(sql)
        start = min(cursor, again_from)
        leaves = await store.leaves_from(sql, start, BATCH_SIZE)
        if not leaves and again_from == MAX_KEY:
            return None
        stop = leaves[-1].position + 1 if leaves else start
        has_more = len(leaves) == BATCH_SIZE
        changes = await _changes(sql, archive, leaves)
        await store.replace_changes(sql, range(start, stop if has_more else MAX_KEY), changes)
        await store.move_cursor(sql, max(cursor, stop) if has_more else stop)
    return stop if has_more else None


async def _changes(sql: Sql, archive: Archive, leaves: Sequence[store.Leaf]) -> list[model.Change]:
    positions = {key: position for position, key in leaves if key and is_id(key)}
    announced = await store.announcements(sql, positions)
    results = [
        (position, result)
        for match_id, position in positions.items()
        if match_id in announced
        and (result := await _result(sql, archive, match_id, announced[match_id]))
    ]
    if not results:
        return []
    keys = {key for _, result in results for key in result.keys}
    known = await store.ratings_of(sql, keys, before=leaves[0].position)
    changes = []
    for change in model.changes(known, results):
        changes.append(change)
        if len(changes) % 20 == 0:
            await asyncio.sleep(0)  # live matches may share this event loop
    return changes


async def _result(
    sql: Sql, archive: Archive, match_id: str, announcement: bytes
) -> model.Result | None:
    try:
        summary = MatchEnded.FromString(announcement).summary
        if summary.id == match_id:
            return model.result_of(summary)
    except (DecodeError, ValueError, LookupError):
        pass
    # The row is damaged. Leaving the match out would move the ratings of all who came after.
    events = (await read_logs(sql, archive, [match_id]))[match_id]
    try:
        return model.result_of(views.summary(views.read_log(events)))
    except Exception:  # noqa: BLE001 - one match must not hold up everyone's rating
        report_bug(match_id, "rating it")
        return None


async def follow(access: Access, archive: Archive, due: asyncio.Event) -> None:
    """It does not poll. The sealer, which does, sets `due` when the log has grown."""
    while True:
        await due.wait()
        due.clear()
        try:
            async with access.turn(up_to_date=False) as db:
                if await rate_batch(db, archive) is None:
                    continue
        except UnavailableError:
            await asyncio.sleep(_RETRY_S)
        except (psycopg.Error, ApiError, ArithmeticError, ValueError):
            # Crashing would void the matches that this process hosts.
            log.exception("rating failed")
            BUGS.inc()
            await asyncio.sleep(_AFTER_FAILURE_S)
        due.set()


async def measure_lag(sql: Sql, due: asyncio.Event) -> None:
    lag_s = await store.lag_s(sql)
    metrics.RATINGS_LAG.set(lag_s or 0)
    if lag_s is not None:
        due.set()  # A fail-over can undo a round and leave the log as it was.
