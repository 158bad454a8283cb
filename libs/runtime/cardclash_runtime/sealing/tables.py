"""The tables of a sealed log. Its service can only add to `leaves` and `heads`."""

from typing import NamedTuple

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    DateTime,
    Identity,
    Index,
    LargeBinary,
    MetaData,
    Table,
    Text,
    func,
)


class SealTables(NamedTuple):
    queue: Table
    leaves: Table
    heads: Table
    state: Table


def seal_tables(metadata: MetaData) -> SealTables:
    moment = DateTime(timezone=True)
    # Filled by a trigger on the sealed table.
    queue = Table(
        "seal_queue",
        metadata,
        Column("id", BigInteger, Identity(always=True), primary_key=True),
        Column("key", Text, nullable=False),
        Column("since", moment, nullable=False, server_default=func.clock_timestamp()),
    )
    leaves = Table(
        "seal_leaves",
        metadata,
        Column("position", BigInteger, primary_key=True, autoincrement=False),
        Column("filed_ms", BigInteger, nullable=False),
        Column("key", Text(collation="C"), unique=True),  # null for a beginning or a mark
        Column("leaf", LargeBinary, nullable=False),
        Column("nodes", LargeBinary, nullable=False),  # the hashes that end here, by level
        Index("seal_leaves_by_time", "filed_ms", "position"),
    )
    # The tree after each round. See `model.Head`.
    heads = Table(
        "seal_heads",
        metadata,
        Column("number", BigInteger, primary_key=True, autoincrement=False),
        Column("origin", Text, nullable=False),
        Column("beginning", BigInteger, nullable=False),
        Column("size", BigInteger, nullable=False),
        Column("root", LargeBinary, nullable=False),
        Column("filed_ms", BigInteger, nullable=False),
        Column("totals", Text, nullable=False),  # JSON
        Column("note", Text, nullable=False),
        Index("seal_heads_by_origin", "origin", "number"),
    )
    # One row, which a round locks.
    state = Table(
        "seal_state",
        metadata,
        # How far the walk over rows from before the trigger has got. Null once it is over.
        Column("backlog_after", Text),
        Column("restored", Boolean, nullable=False),  # the next round begins a new origin
        Column("since", moment, nullable=False, server_default=func.now()),
    )
    return SealTables(queue, leaves, heads, state)
