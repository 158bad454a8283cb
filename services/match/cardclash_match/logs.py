"""Reads stored logs."""

from collections.abc import Iterable

from cardclash_proto.log.v1.log_pb2 import Append
from cardclash_runtime.database.connections import Database


async def read_logs(db: Database, match_ids: Iterable[str]) -> dict[str, list[bytes]]:
    """Each match's events, as stored. A live match's hold its secrets."""
    logs: dict[str, list[bytes]] = {}
    for match_id, events in await db.fetch(
        "SELECT match_id, events FROM match.log WHERE match_id = ANY($1::uuid[]) "
        "ORDER BY match_id, seq",
        list(match_ids),
    ):
        logs.setdefault(match_id, []).extend(Append.FromString(events).events)
    return logs
