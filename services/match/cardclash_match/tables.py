"""The match service's schema, as its migrations leave it."""

from sqlalchemy import (
    ARRAY,
    BigInteger,
    Boolean,
    Column,
    DateTime,
    Index,
    Integer,
    LargeBinary,
    MetaData,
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

# One row holds the events that one commit added to one match.
log = Table(
    "log",
    metadata,
    Column("match_id", ID, primary_key=True),
    Column("seq", Integer, primary_key=True),  # of the row's first event, from 0; or STAND_IN_SEQ
    Column("head", LargeBinary, nullable=False),  # the hash of its last event
    Column("events", LargeBinary, nullable=False),  # a cardclash.log.v1.Append
)

# The leases. A worker may write for as long as its row is here.
workers = Table(
    "workers",
    metadata,
    Column("id", ID, primary_key=True),
    Column("renewed_at", DateTime(timezone=True), nullable=False, server_default=func.now()),
    Column("batch", BigInteger, nullable=False, server_default="0"),  # the last that it committed
    Column("resumes", Boolean, nullable=False, server_default="false"),  # what others hand over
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
