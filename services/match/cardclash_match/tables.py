"""The match service's schema, as its migrations leave it."""

from sqlalchemy import (
    ARRAY,
    BigInteger,
    Boolean,
    CheckConstraint,
    Column,
    DateTime,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    SmallInteger,
    Table,
    Text,
    func,
    text,
)

from cardclash_runtime.database.statements import ID
from cardclash_runtime.database.tables import outbox_table, set_aside_table
from cardclash_runtime.sealing.tables import seal_tables

metadata = MetaData("match")

outbox = outbox_table(metadata)
set_aside = set_aside_table(metadata)
seals = seal_tables(metadata)

# One row holds the events that one commit added to one match, until its log is folded into one.
log = Table(
    "log",
    metadata,
    Column("match_id", ID, primary_key=True),
    Column("seq", Integer, primary_key=True),  # of the row's first event, from 0; or STAND_IN_SEQ
    Column("head", LargeBinary, nullable=False),  # the hash of its last event
    Column("events", LargeBinary, nullable=False),  # a cardclash.log.v1.Append
)

# What the archive must hold.
segments = Table(
    "segments",
    metadata,
    Column("digest", LargeBinary, primary_key=True),  # its SHA-256
    Column("written_at", DateTime(timezone=True), nullable=False, server_default=func.now()),
    Column("matches", Integer, nullable=False),
    Column("bytes", Integer, nullable=False),
    Index("segments_by_time", "written_at"),
)

# One row, of places in the sealed log.
archive_state = Table(
    "archive_state",
    metadata,
    Column("folded_to", BigInteger, nullable=False),
    Column("archived_to", BigInteger, nullable=False),
)

# The leases. A worker may write for as long as its row is here.
workers = Table(
    "workers",
    metadata,
    Column("id", ID, primary_key=True),
    Column("renewed_at", DateTime(timezone=True), nullable=False, server_default=func.now()),
    Column("batch", BigInteger, nullable=False, server_default="0"),  # the last that it committed
    Column("resumes", Boolean, nullable=False, server_default="false"),  # what others hand over
    Column("sends_public_views", Boolean, nullable=False, server_default="false"),
    Column("load", SmallInteger),  # a hosting.model.Load, or null if it takes no new match
    # The last on which the worker has seen that none of its commits is missing.
    Column("timeline", Text, server_default=text("match.timeline()")),
)

# The people in matches that have not ended.
live = Table(
    "live",
    metadata,
    Column("match_id", ID, primary_key=True),
    Column("player_id", ID, primary_key=True),
    Column("worker_id", ID, nullable=False),
    Column("name", Text, nullable=False, server_default=""),  # for whoever takes the match over
    # When its last worker was last heard of, or else its start. Null if it must never be resumed.
    Column("hosted_at", DateTime(timezone=True), server_default=func.now()),
    # As of then. After a fail-over, its log may lack what its players have seen.
    Column("timeline", Text, server_default=text("match.timeline()")),
    Column("unreadable_since", DateTime(timezone=True)),  # while its worker cannot read its log
    Index("live_by_player", "player_id"),
    Index("live_by_worker", "worker_id"),
)

# Whichever worker holds the match carries the order out. The row stays, to answer a repeat.
void_orders = Table(
    "void_orders",
    metadata,
    Column("match_id", ID, primary_key=True),
    Column("pairing", LargeBinary, nullable=False),  # a cardclash.bus.v1.Pairing, without names
)

endings = Table(
    "endings",
    metadata,
    Column("match_id", ID, primary_key=True),
    Column("ended_at", DateTime(timezone=True), nullable=False),
    Column("fee", BigInteger, nullable=False),
    Column("game", Text, nullable=False),
    Column("ending", Text, nullable=False),
    Column("winners", ARRAY(Text), nullable=False),
    Column("announcement", LargeBinary, nullable=False),  # a cardclash.bus.v1.MatchEnded
    Index("endings_by_time", "ended_at", "match_id"),
)

# The matches that are no longer live, and not yet in history and standings.
unrecorded = Table(
    "unrecorded",
    metadata,
    Column("match_id", ID, primary_key=True),
    Column("since", DateTime(timezone=True), nullable=False, server_default=func.now()),
)

# History and standings follow from the endings, and can be emptied and rebuilt from the logs.
history = Table(
    "history",
    metadata,
    Column("player_id", ID, primary_key=True),
    Column("ended_at_ms", BigInteger, primary_key=True),
    Column("match_id", ID, primary_key=True),
    Column("xp", Integer, nullable=False),
    Column("counts_as", Text, nullable=False),  # win, loss, draw, or void for not at all
)

standings = Table(
    "standings",
    metadata,
    Column("player_id", ID, primary_key=True),
    Column("xp", BigInteger, nullable=False),
    Column("wins", Integer, nullable=False),
    Column("losses", Integer, nullable=False),
    Column("draws", Integer, nullable=False),
    Index("standings_by_xp", "xp", "player_id", postgresql_where=text("xp > 0")),
)

# Ratings follow from the endings in their sealed order, and can be rebuilt from those too.
rating_changes = Table(
    "rating_changes",
    metadata,
    Column("position", BigInteger, primary_key=True, autoincrement=False),  # of the match's leaf
    Column("player_id", ID, primary_key=True),
    Column("match_id", ID, nullable=False),
    Column("ended_at_ms", BigInteger, nullable=False),
    Column("mean", BigInteger, nullable=False),  # in millionths of a point
    Column("deviation", BigInteger, nullable=False),  # likewise
    Column("rating", Integer, nullable=False),  # the mean, as it is shown
    Column("change", Integer, nullable=False),
    Column("matches", Integer, nullable=False),
    Column("mode", SmallInteger, nullable=False),  # a cardclash.v1.Mode
    Column("provisional", Boolean, nullable=False),
    Index("rating_changes_by_player", "player_id", "mode", "position"),
)

# A copy of each player's last change in each mode, to rank by.
ratings = Table(
    "ratings",
    metadata,
    Column("player_id", ID, primary_key=True),
    Column("mode", SmallInteger, primary_key=True),
    Column("provisional", Boolean, nullable=False),
    Column("rating", Integer, nullable=False),
    Column("ended_at_ms", BigInteger, nullable=False),
    Column("matches", Integer, nullable=False),
)

# Whoever writes ratings locks its one row. With no row, nothing has been rated.
rating_cursor = Table(
    "rating_cursor",
    metadata,
    Column("only_row", Boolean, primary_key=True, server_default="true"),
    Column("position", BigInteger, nullable=False),  # of the first leaf that is not rated
    CheckConstraint("only_row", name="rating_cursor_has_one_row"),
)

# The leaderboards follow from standings, history and ratings. One is a `board` and an `until_ms`.
board_scores = Table(
    "board_scores",
    metadata,
    Column("until_ms", BigInteger, primary_key=True),  # the end of its week or month
    Column("board", Text, primary_key=True),
    Column("score", BigInteger, primary_key=True),
    Column("player_id", ID, primary_key=True),
    Index("board_scores_by_player", "player_id"),
)

board_counts = Table(
    "board_counts",
    metadata,
    Column("until_ms", BigInteger, primary_key=True),
    Column("board", Text, primary_key=True),
    Column("width", Integer, primary_key=True),
    Column("bucket", BigInteger, primary_key=True),  # a score over the width, rounded down
    Column("players", Integer, nullable=False),
)

# A copy of the gateway's table.
board_visibility = Table(
    "board_visibility",
    metadata,
    Column("player_id", ID, primary_key=True),
    Column("hidden", Boolean, nullable=False),
    Column("version", BigInteger, nullable=False),
)

# The players whose scores are out of date. With a key, a trigger would wait for the ranker.
unranked = Table(
    "unranked",
    metadata,
    Column("player_id", ID, nullable=False),
    Column("since", DateTime(timezone=True), nullable=False, server_default=func.now()),
    Index("unranked_by_player", "player_id"),
)
