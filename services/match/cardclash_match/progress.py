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
from cardclash_runtime.database import Database, columns
from cardclash_runtime.ids import FIRST_ID

HISTORY_COLUMNS = "player_id, ended_at_ms, match_id, xp, counts_as"

_MATCHES_PER_STEP = 200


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
        ended = await self._db.fetch(
            "SELECT match_id FROM match.endings WHERE match_id > $1 ORDER BY match_id LIMIT $2",
            request.after_match_id or FIRST_ID,
            _MATCHES_PER_STEP,
        )
        if not ended:
            await self._add_up()
            return ProgressRebuilt()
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
        return ProgressRebuilt(after_match_id=ended[-1][0], matches=len(ended))

    async def _add_up(self) -> None:
        await self._db.fetch(
            "DELETE FROM match.history h "
            "WHERE NOT EXISTS (SELECT FROM match.endings WHERE match_id = h.match_id)"
        )
        async with self._db.transaction() as sql:
            # An ending that committed in between would be counted twice, or not at all.
            await sql.execute("LOCK match.standings IN EXCLUSIVE MODE")
            await sql.execute("DELETE FROM match.standings")
            await sql.execute(add_to_standings("match.history"))
