"""Derives history and standings from the logs again, and then ratings.

It goes in small steps, each a call, so that the caller can show progress and the follower is never
kept waiting for long.
"""

import asyncio

from cardclash_log import views
from cardclash_match.logs.archive import Archive
from cardclash_match.logs.bugs import report_bug
from cardclash_match.logs.store import read_ending, read_logs
from cardclash_match.records import store
from cardclash_match.records.access import Access
from cardclash_match.records.model import (
    HistoryRow,
    RebuildCursor,
    history_rows,
    read_rebuild_cursor,
)
from cardclash_match.records.ratings import rebuild as ratings
from cardclash_proto.bus.v1.calls_pb2 import Caller, ProgressRebuilt, RebuildProgress
from cardclash_runtime.database.connections import Database
from cardclash_runtime.ids import LAST_ID

_MATCHES_PER_STEP = 200
_HISTORY_ROWS_PER_STEP = 5000


class Rebuilder:
    def __init__(self, access: Access, archive: Archive) -> None:
        self._access = access
        self._archive = archive

    async def step(self, request: RebuildProgress, caller: Caller) -> ProgressRebuilt:
        if request.cursor.startswith(ratings.PREFIX):
            async with self._access.turn(up_to_date=False) as db:
                return ProgressRebuilt(cursor=await ratings.step(db, self._archive, request.cursor))
        cursor = read_rebuild_cursor(request.cursor)
        # The follower may be stuck on the very damage that this is to mend.
        async with self._access.turn(up_to_date=False) as db:
            if cursor.stage == "matches":
                return await _derive_history(db, self._archive, cursor.after_id)
            return await _add_up_standings(db, cursor.after_id)


async def _derive_history(db: Database, archive: Archive, after_match_id: str) -> ProgressRebuilt:
    ended = await store.ended_after(db, after_match_id, _MATCHES_PER_STEP)
    if not ended:
        return ProgressRebuilt(cursor=str(RebuildCursor("players")))
    # The follower would take rows that it finds in history to be in the standings already.
    recorded = [match.match_id for match in ended if match.is_recorded]
    rows: list[HistoryRow] = []
    for match_id, events in (await read_logs(db, archive, recorded)).items():
        try:
            rows += history_rows(views.summary(views.read_log(events)))
        except Exception:  # noqa: BLE001 - one log must not stop the others
            report_bug(match_id, "rebuilding history")
            if announced := await read_ending(db, match_id):
                rows += history_rows(announced.summary)
        await asyncio.sleep(0)  # live matches may share this event loop
    await store.rewrite_history(db, rows)
    cursor = RebuildCursor("matches", ended[-1].match_id)
    return ProgressRebuilt(cursor=str(cursor), matches=len(ended))


async def _add_up_standings(db: Database, after_player_id: str) -> ProgressRebuilt:
    last_id = await store.player_ahead(db, after_player_id, _HISTORY_ROWS_PER_STEP)
    await store.add_up_standings(db, after_player_id, last_id or LAST_ID)
    return ProgressRebuilt(
        cursor=str(RebuildCursor("players", last_id)) if last_id else ratings.FIRST_STEP
    )
