"""An ending as the feed tells it."""

from cardclash_engine.game import side_of
from cardclash_log.enums import END_REASONS
from cardclash_log.games import BY_NAME
from cardclash_proto.v1.feed_pb2 import FeedMatch
from cardclash_proto.v1.history_pb2 import MatchSummary
from cardclash_seal.leaves import Ending

_REASONS = {reason.value: number for reason, number in END_REASONS.number.items()}


def feed_match(sealed: Ending, summary: MatchSummary) -> FeedMatch:
    """What the leaf holds comes from the leaf. `summary` is empty if its row is damaged."""
    match = FeedMatch(
        match_id=sealed.match_id,
        game=BY_NAME[sealed.game].api_game if sealed.game in BY_NAME else summary.format.game,
        mode=summary.format.mode,
        fee=sealed.fee,
        kind=summary.kind,
        started_at_ms=summary.started_at_ms,
        ended_at_ms=sealed.at_ms,
        ending=_REASONS.get(sealed.ending, summary.ending.reason),
        turns=summary.turns,
    )
    for seat, (player, end) in enumerate(zip(summary.players, summary.ending.seats, strict=False)):
        side = side_of(seat)
        match.seats.add(
            player_id=player.id,
            bot=player.bot,
            side=side,
            score=summary.totals[side] if side < len(summary.totals) else None,
            outcome=end.outcome,
            forfeited=end.forfeited,
            coins=end.coins,
            xp=end.xp,
        )
    return match
