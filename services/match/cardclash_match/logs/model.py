"""Who sat where."""

from dataclasses import dataclass

from cardclash_proto.v1.history_pb2 import MatchSummary


@dataclass(frozen=True)
class Hosted:
    """A live match, and the worker that has it."""

    match_id: str
    worker_id: str


def seat_in(summary: MatchSummary, player_id: str) -> int | None:
    return next((n for n, player in enumerate(summary.players) if player.id == player_id), None)
