"""The last steps of a rebuild: every change again, in order, and then each player's rating."""

import re

from cardclash_match.logs.archive import Archive
from cardclash_match.records.ratings import rater, store
from cardclash_runtime.database.connections import Database
from cardclash_runtime.errors import unknown_page_token
from cardclash_runtime.ids import FIRST_ID, LAST_ID, is_id

PREFIX = "ratings:"
FIRST_STEP = f"{PREFIX}0"
_CHANGES_PER_STEP = 5000


async def step(db: Database, archive: Archive, cursor: str) -> str:
    """Returns the next step's cursor, which is empty after the last."""
    place = cursor.removeprefix(PREFIX)
    if is_id(place):
        last_id = await store.player_ahead(db, place, _CHANGES_PER_STEP)
        async with db.transaction() as sql:
            await store.lock_cursor(sql)
            await store.copy_last_changes(sql, place, last_id or LAST_ID)
        return f"{PREFIX}{last_id}" if last_id else ""
    if not re.fullmatch("[0-9]{1,13}", place):
        raise unknown_page_token()
    return f"{PREFIX}{await rater.rate_batch(db, archive, again_from=int(place)) or FIRST_ID}"
