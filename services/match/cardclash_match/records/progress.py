"""History, XP and records: projections of the logs, written with each ending."""

import asyncio
from collections.abc import Iterator

from cardclash_engine.table.events import Outcome
from cardclash_log import views
from cardclash_log.enums import OUTCOMES
from cardclash_match.logs import read_logs
from cardclash_proto.bus.v1.calls_pb2 import Caller, ProgressRebuilt, RebuildProgress
from cardclash_proto.v1.common_pb2 import MATCH_KIND_PRACTICE
from cardclash_proto.v1.history_pb2 import MatchSummary
from cardclash_runtime.database.connections import Database, columns
from cardclash_runtime.errors import invalid
from cardclash_runtime.ids import FIRST_ID, LAST_ID, is_id

HISTORY_COLUMNS = "player_id, ended_at_ms, match_id, xp, counts_as"

_MATCHES_PER_STEP = 200
_HISTORY_ROWS_PER_STEP = 5000


def history_rows(summary: MatchSummary) -> Iterator[tuple[str, int, str, int, str]]:
    practice = summary.kind == MATCH_KIND_PRACTICE
    for player, seat in zip(summary.players, summary.ending.seats, strict=True):
        if not player.bot:
            counts_as = Outcome.VOID if practice else OUTCOMES.member[seat.outcome]
            yield player.id, summary.ending.ended_at_ms, summary.id, seat.xp, counts_as.value


def add_to_standings(history: str) -> str:
    """The statement that adds the history rows of the table or query `history`."""
    return f"""
        INSERT INTO match.standings AS s (player_id, xp, wins, losses, draws)
        SELECT player_id, sum(xp), count(*) FILTER (WHERE counts_as = 'win'),
            count(*) FILTER (WHERE counts_as = 'loss'), count(*) FILTER (WHERE counts_as = 'draw')
        FROM {history} GROUP BY player_id ORDER BY player_id
        ON CONFLICT (player_id) DO UPDATE SET
            xp = s.xp + excluded.xp, wins = s.wins + excluded.wins,
            losses = s.losses + excluded.losses, draws = s.draws + excluded.draws"""


class Rebuilder:
    """Rebuilds in steps, each a call, so that matches go on and the caller can show progress."""

    def __init__(self, db: Database) -> None:
        self._db = db

    async def step(self, request: RebuildProgress, caller: Caller) -> ProgressRebuilt:
        stage, _, after_id = (request.cursor or f"matches:{FIRST_ID}").partition(":")
        if stage not in ("matches", "players") or not is_id(after_id):
            raise invalid("page_token is not one that this server gave")
        return await (self._derive(after_id) if stage == "matches" else self._add_up(after_id))

    async def _derive(self, after_match_id: str) -> ProgressRebuilt:
        ended = await self._db.fetch(
            "SELECT match_id FROM match.endings WHERE match_id > $1 ORDER BY match_id LIMIT $2",
            after_match_id,
            _MATCHES_PER_STEP,
        )
        if not ended:
            return ProgressRebuilt(cursor=f"players:{FIRST_ID}")
        rows: list[tuple[str, int, str, int, str]] = []
        for events in (await read_logs(self._db, (row[0] for row in ended))).values():
            rows += history_rows(views.summary(views.read_log(events)))
            await asyncio.sleep(0)  # live matches share this event loop
        await self._db.fetch(
            f"""
            INSERT INTO match.history ({HISTORY_COLUMNS})
            SELECT * FROM unnest($1::uuid[], $2::bigint[], $3::uuid[], $4::int[], $5::text[])
            ON CONFLICT (player_id, ended_at_ms, match_id)
                DO UPDATE SET xp = excluded.xp, counts_as = excluded.counts_as""",
            *columns(rows, 5),
        )
        return ProgressRebuilt(cursor=f"matches:{ended[-1][0]}", matches=len(ended))

    async def _add_up(self, after_player_id: str) -> ProgressRebuilt:
        last_id = await self._db.value(
            "SELECT player_id FROM match.history WHERE player_id > $1 "
            "ORDER BY player_id OFFSET $2 LIMIT 1",
            after_player_id,
            _HISTORY_ROWS_PER_STEP,
        )
        these, bounds = "player_id > $1 AND player_id <= $2", (after_player_id, last_id or LAST_ID)
        await self._db.fetch(
            f"DELETE FROM match.history h WHERE {these} "
            "AND (SELECT true FROM match.endings WHERE match_id = h.match_id) IS NULL",
            *bounds,
        )
        async with self._db.transaction() as sql:
            # An ending that committed in between would be counted twice, or not at all. Endings
            # wait for this lock, which is why a step is small.
            await sql.execute("LOCK match.standings IN EXCLUSIVE MODE")
            await sql.execute(f"DELETE FROM match.standings WHERE {these}", *bounds)
            await sql.execute(add_to_standings(f"match.history WHERE {these}"), *bounds)
        return ProgressRebuilt(cursor=f"players:{last_id}" if last_id else "")
