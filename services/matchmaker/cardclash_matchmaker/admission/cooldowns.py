"""Makes a player wait who keeps leaving matches before their first reveal."""

from cardclash_matchmaker.admission import model, store
from cardclash_proto.v1.history_pb2 import MatchSummary
from cardclash_proto.v1.match_pb2 import END_REASON_LEFT_EARLY
from cardclash_runtime.database.connections import Sql


def early_leaver(summary: MatchSummary) -> str | None:
    """The player whose exit counts towards a cooldown, if there is one."""
    left_early = summary.ending.reason == END_REASON_LEFT_EARLY
    if not model.counts_as_early_exit(left_early, summary.format.fee):
        return None
    seats = zip(summary.players, summary.ending.seats, strict=True)
    [player_id, *_] = (player.id for player, seat in seats if seat.forfeited)
    return player_id


async def note_exit(sql: Sql, player_id: str, first_cooldown_s: float) -> None:
    recent_exits = await store.recent_exits(sql, player_id)
    await store.add_exit(sql, player_id, model.cooldown_s(recent_exits, first_cooldown_s))
