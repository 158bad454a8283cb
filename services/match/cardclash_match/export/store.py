"""What the match service holds about a player."""

from sqlalchemy import LargeBinary, func, literal_column, select
from sqlalchemy.dialects.postgresql import aggregate_order_by

from cardclash_match import tables
from cardclash_match.tables import endings, history, live, log, rating_changes, standings
from cardclash_runtime.service.personal import PLAYER, Holding

_EVENTS = func.string_agg(
    log.c.events, aggregate_order_by(literal_column("''"), log.c.seq), type_=LargeBinary
)
_LOG = select(_EVENTS).where(log.c.match_id == history.c.match_id, log.c.seq >= 0).scalar_subquery()

HOLDINGS = (
    Holding("standing", select(standings).where(standings.c.player_id == PLAYER), (standings,)),
    Holding(
        "board_score",
        select(*tables.board_scores.c["board", "until_ms", "score"]).where(
            tables.board_scores.c.player_id == PLAYER
        ),
        (tables.board_scores, tables.board_visibility, tables.unranked),
    ),
    # Not its log, which holds what the rules still hide.
    Holding(
        "live_match",
        select(live.c.match_id, live.c.name).where(live.c.player_id == PLAYER),
        (live,),
    ),
    Holding(
        "match",
        select(
            *endings.c["match_id", "ended_at", "game", "fee", "ending"],
            *history.c["counts_as", "xp"],
            _LOG.label("log"),
        )
        .join_from(history, endings, endings.c.match_id == history.c.match_id)
        .where(history.c.player_id == PLAYER),
        (history, endings, log, tables.void_orders, tables.seals.leaves),
        history.c.ended_at_ms,
        rows_at_once=50,
    ),
    Holding(
        "rating_change",
        select(rating_changes).where(rating_changes.c.player_id == PLAYER),
        (rating_changes, tables.ratings),
        rating_changes.c.position,
    ),
)
