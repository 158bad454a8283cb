"""Brakes on farming that follow from endings: the cooldown, and XP between friends."""

from collections.abc import Sequence
from itertools import product

from cardclash_proto.v1.common_pb2 import MATCH_KIND_FRIENDS
from cardclash_proto.v1.history_pb2 import MatchSummary
from cardclash_proto.v1.match_pb2 import END_REASON_LEFT_EARLY
from cardclash_runtime.database.connections import Connection, columns

_MAX_COOLDOWN_S = 3600


def _opponents(seats: Sequence[str]) -> list[tuple[str, str]]:
    return [(min(a, b), max(a, b)) for a, b in product(seats[0::2], seats[1::2])]


async def note_ending(sql: Connection, summary: MatchSummary, cooldown_s: float) -> None:
    """Call it once for each match."""
    seats = {p.id: seat for p, seat in zip(summary.players, summary.ending.seats, strict=True)}
    # With no fee there is nothing to gain from shopping for a hand.
    if summary.ending.reason == END_REASON_LEFT_EARLY and summary.format.fee:
        await sql.execute(
            f"""
            INSERT INTO matchmaker.early_exits (player_id, cooldown_ends_at)
            SELECT $1, now() + make_interval(secs => CASE WHEN count(*) = 0 THEN 0
                ELSE least({_MAX_COOLDOWN_S}, $2 * 2 ^ least(count(*) - 1, 30)) END)
            FROM matchmaker.early_exits WHERE player_id = $1 AND at > now() - interval '1 hour'""",
            next(player_id for player_id, seat in seats.items() if seat.forfeited),
            cooldown_s,
        )
    if summary.kind == MATCH_KIND_FRIENDS and any(seat.xp for seat in seats.values()):
        earned = [(a, b, seats[a].xp + seats[b].xp) for a, b in _opponents(list(seats))]
        await sql.execute(
            """
            INSERT INTO matchmaker.pair_xp AS p (low_id, high_id, xp)
            SELECT * FROM unnest($1::uuid[], $2::uuid[], $3::int[])
            ON CONFLICT (day, low_id, high_id) DO UPDATE SET xp = p.xp + excluded.xp""",
            *columns(earned, 3),
        )


async def friends_earn_xp(sql: Connection, seats: Sequence[str], xp_per_day: int) -> bool:
    most: int = await sql.fetchval(
        """
        SELECT coalesce(max(xp), 0) FROM matchmaker.pair_xp
        JOIN unnest($1::uuid[], $2::uuid[]) pair (low_id, high_id) USING (low_id, high_id)
        WHERE day = current_date""",
        *columns(_opponents(seats), 2),
    )
    return most < xp_per_day
