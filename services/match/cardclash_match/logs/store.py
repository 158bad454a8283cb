"""Reads logs, endings, and who is playing."""

from collections.abc import Iterable

from sqlalchemy import any_, bindparam, select

from cardclash_match.logs.archive import Archive
from cardclash_match.logs.model import Hosted, LogRow, events_in
from cardclash_match.tables import endings, live, log
from cardclash_proto.bus.v1.events_pb2 import MatchEnded
from cardclash_runtime.database.connections import Sql
from cardclash_runtime.database.statements import ID, Precompiled, array

_LOGS = Precompiled(
    select(log)
    .where(log.c.match_id == any_(array("match_ids", ID)))
    .order_by(log.c.match_id, log.c.seq)
)
_ENDING = Precompiled(
    select(endings.c.announcement).where(endings.c.match_id == bindparam("match_id"))
)
_LIVE_MATCHES = Precompiled(
    select(live.c.match_id, live.c.worker_id).where(live.c.player_id == bindparam("player_id"))
)


async def read_rows(
    sql: Sql, match_ids: Iterable[str], reading: Precompiled = _LOGS
) -> dict[str, list[LogRow]]:
    """Each match's rows, if it has any left. A live match's hold its secrets."""
    logs: dict[str, list[LogRow]] = {match_id: [] for match_id in match_ids}
    for row in await sql.fetch(reading, match_ids=list(logs)):
        logs[row.match_id].append(LogRow(row.match_id, row.seq, row.head, row.events))
    return logs


async def read_logs(sql: Sql, archive: Archive, match_ids: Iterable[str]) -> dict[str, list[bytes]]:
    """Each finished match's events, wherever they are."""
    logs = await read_rows(sql, match_ids)
    lone = {match_id: rows[0] for match_id, rows in logs.items() if len(rows) == 1}
    for match_id, events in (await archive.whole({m: r.events for m, r in lone.items()})).items():
        logs[match_id] = [lone[match_id]._replace(events=events)]
    return {match_id: events_in(rows) for match_id, rows in logs.items()}


async def read_ending(sql: Sql, match_id: str) -> MatchEnded | None:
    stored = await sql.value(_ENDING, match_id=match_id)
    return MatchEnded.FromString(stored) if stored else None


async def live_matches_of(sql: Sql, player_id: str) -> list[Hosted]:
    rows = await sql.fetch(_LIVE_MATCHES, player_id=player_id)
    return [Hosted(row.match_id, row.worker_id) for row in rows]
