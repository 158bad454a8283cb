"""Deletes what is no longer needed to answer a retry, or for a cooldown, a rematch or a cap."""

from cardclash_matchmaker.activities.store import PURGED_AT_ONCE
from cardclash_matchmaker.admission import store as admission
from cardclash_matchmaker.lobbies import store as lobbies
from cardclash_matchmaker.pair_cap import store as pair_cap
from cardclash_matchmaker.queue import store as queue
from cardclash_matchmaker.social import store as social
from cardclash_runtime.database.connections import Database
from cardclash_runtime.ids import first_id_at, now_ms

PURGE_S = 10.0

# A request_id is honoured for a day, and a lobby may be joined for up to a day.
_KEEP_MS = {queue.purge: 25 * 3_600_000, lobbies.purge: 49 * 3_600_000}
# Far longer than a match and the hour after it, in which a rematch may be asked for.
_KEEP_BARS_MS = 24 * 3_600_000


async def purge(db: Database) -> None:
    for purge_some, keep_ms in _KEEP_MS.items():
        deleted = PURGED_AT_ONCE
        while deleted == PURGED_AT_ONCE:
            deleted = await purge_some(db, first_id_at(now_ms() - keep_ms))
    await lobbies.purge_bars(db, first_id_at(now_ms() - _KEEP_BARS_MS))
    await admission.purge_exits(db)
    await social.purge_xp(db)
    await pair_cap.purge(db)
