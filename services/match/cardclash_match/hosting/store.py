"""A worker's writes. Each is one statement that first checks the worker's lease.

A primary key alone would not fence a stale worker, which could write past its successor's void.
"""

from collections.abc import Sequence
from datetime import UTC, datetime

from cardclash_log.enums import END_REASONS
from cardclash_log.games import BY_API_GAME
from cardclash_match.hosting.live import LiveMatch, LogRow
from cardclash_match.records import progress
from cardclash_proto.bus.v1.events_pb2 import MatchEnded
from cardclash_runtime.bus import subjects
from cardclash_runtime.bus.outbox import Outbox, announcement
from cardclash_runtime.database.connections import Database, columns

# `batch < $2` makes a retry safe when the reply to a commit was lost: it then writes nothing.
_APPEND = """
    WITH lease AS (
        UPDATE match.workers SET renewed_at = now(), batch = $2 WHERE id = $1 AND batch < $2
        RETURNING true
    ), appended AS (
        INSERT INTO match.log (match_id, seq, head, events)
        SELECT r.* FROM lease, unnest($3::uuid[], $4::int[], $5::bytea[], $6::bytea[]) r
    )"""

_END = f"""
    , ended AS (
        SELECT e.* FROM lease, unnest(
            $7::uuid[], $8::timestamptz[], $9::bigint[], $10::text[], $11::text[], $12::text[],
            $13::bytea[], $14::uuid[]
        ) e (match_id, ended_at, fee, game, ending, winners, announcement, outbox_id)
    ), recorded AS (
        INSERT INTO match.endings (match_id, ended_at, fee, game, ending, winners, announcement)
        SELECT match_id, ended_at, fee, game, ending, string_to_array(winners, ','), announcement
        FROM ended
    ), announced AS (
        INSERT INTO match.outbox (id, subject, body)
        SELECT outbox_id, '{subjects.MATCH_ENDED}', announcement FROM ended
    ), vacated AS (
        DELETE FROM match.live WHERE match_id = ANY($7::uuid[]) AND EXISTS (SELECT FROM lease)
    ), played AS (
        INSERT INTO match.history ({progress.HISTORY_COLUMNS})
        SELECT h.* FROM lease,
            unnest($15::uuid[], $16::bigint[], $17::uuid[], $18::int[], $19::text[]) h
        RETURNING *
    ), counted AS ({progress.add_to_standings("played")})"""

_COMMITTED = " SELECT EXISTS (SELECT FROM lease)"

# The log's first row is the claim: of two workers given the same pairing, one inserts it.
_CLAIM = """
    WITH lease AS (SELECT FROM match.workers WHERE id = $1 FOR KEY SHARE),
    won AS (
        INSERT INTO match.log (match_id, seq, head, events)
        SELECT r.* FROM lease, unnest($2::uuid[], $3::int[], $4::bytea[], $5::bytea[]) r ORDER BY 1
        ON CONFLICT DO NOTHING RETURNING match_id
    ), seated AS (
        INSERT INTO match.live (match_id, player_id, worker_id)
        SELECT match_id, player_id, $1
        FROM unnest($6::uuid[], $7::uuid[]) s (match_id, player_id) JOIN won USING (match_id)
    )
    SELECT match_id FROM won"""


class LeaseLostError(Exception):
    """Another worker has taken over this one's matches."""


class Store:
    def __init__(self, db: Database, outbox: Outbox, worker_id: str) -> None:
        self.db = db
        self._outbox = outbox
        self._id = worker_id

    async def take_lease(self) -> None:
        await self.db.fetch(
            "INSERT INTO match.workers VALUES ($1) ON CONFLICT DO NOTHING", self._id
        )

    async def claim(self, starts: Sequence[tuple[LiveMatch, LogRow]]) -> set[str]:
        """Write each match's start, unless it has one. Returns the matches that are now ours."""
        seats = [(match.id, player_id) for match, _ in starts for player_id in match.seat_of]
        rows = columns([row for _, row in starts], 4)
        return {row[0] for row in await self.db.fetch(_CLAIM, self._id, *rows, *columns(seats, 2))}

    async def commit(self, batch: int, rows: list[LogRow], endings: list[MatchEnded]) -> None:
        """All or nothing, and at most once for each `batch` number. It renews the lease."""
        query, arguments = _APPEND, [self._id, batch, *columns(rows, 4)]
        announcements = [announcement(subjects.MATCH_ENDED, ending) for ending in endings]
        if endings:
            ended = [
                (*_result(ending), out.body, out.id)
                for ending, out in zip(endings, announcements, strict=True)
            ]
            history = [row for ending in endings for row in progress.history_rows(ending.summary)]
            query += _END
            arguments += [*columns(ended, 8), *columns(history, 5)]
        if await self.db.value(query + _COMMITTED, *arguments):
            self._outbox.hand_over(announcements)
        elif not await self.db.value("SELECT true FROM match.workers WHERE id = $1", self._id):
            raise LeaseLostError

    async def silent_workers(self, for_s: float) -> list[tuple[str, int]]:
        """Each with the number of its last commit."""
        rows = await self.db.fetch(
            "SELECT id, batch FROM match.workers "
            "WHERE id <> $1 AND renewed_at < now() - make_interval(secs => $2)",
            self._id,
            for_s,
        )
        return [(worker_id, batch) for worker_id, batch in rows]

    async def revoke_lease(self, worker_id: str, batch: int) -> None:
        """Unless that worker has committed again since `batch`."""
        await self.db.fetch(
            "DELETE FROM match.workers WHERE id = $1 AND batch = $2", worker_id, batch
        )

    async def adopt_orphans(self) -> list[str]:
        """Take the matches of workers that have no lease. Returns every match that is ours."""
        rows = await self.db.fetch(
            """
            WITH adopted AS (
                UPDATE match.live SET worker_id = $1
                WHERE worker_id NOT IN (SELECT id FROM match.workers)
                    AND $1 IN (SELECT id FROM match.workers)
                    -- One adopter at a time, or two could each get one seat of the same match.
                    AND (SELECT pg_try_advisory_xact_lock(hashtext('match.adopt')))
                RETURNING match_id
            )
            SELECT match_id FROM adopted
            UNION SELECT match_id FROM match.live WHERE worker_id = $1""",
            self._id,
        )
        return [row[0] for row in rows]


def _result(ending: MatchEnded) -> tuple[str, datetime, int, str, str, str]:
    summary = ending.summary
    return (
        summary.id,
        datetime.fromtimestamp(summary.ending.ended_at_ms / 1000, UTC),
        summary.format.fee,
        BY_API_GAME[summary.format.game].name,
        END_REASONS.member[summary.ending.reason].value,
        ",".join(payout.account for payout in ending.payouts),
    )
