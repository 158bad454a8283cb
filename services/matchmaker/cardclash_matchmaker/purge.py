"""Deletes what is no longer needed to answer a retry or to apply a brake."""

from cardclash_runtime.database.connections import Database
from cardclash_runtime.ids import first_id_at, now_ms

PURGE_S = 10.0

# A request_id is honoured for a day, and a lobby may be joined for up to a day.
_KEEP_MS = {"tickets": 25 * 3_600_000, "lobbies": 49 * 3_600_000}
_ROWS_AT_ONCE = 5000


async def purge(db: Database) -> None:
    for table, column in (("tickets", "ticket_id"), ("lobbies", "lobby_id")):
        deleted = _ROWS_AT_ONCE
        while deleted == _ROWS_AT_ONCE:
            rows = await db.fetch(
                f"""
                DELETE FROM matchmaker.{table} WHERE id = ANY(ARRAY(
                    SELECT id FROM matchmaker.{table} WHERE id < $1 AND id NOT IN (
                        SELECT {column} FROM matchmaker.activities WHERE {column} < $1
                    ) ORDER BY id LIMIT {_ROWS_AT_ONCE}
                )) RETURNING true""",
                first_id_at(now_ms() - _KEEP_MS[table]),
            )
            deleted = len(rows)
    await db.fetch("DELETE FROM matchmaker.early_exits WHERE at < now() - interval '1 hour'")
    await db.fetch("DELETE FROM matchmaker.pair_xp WHERE day < current_date")
