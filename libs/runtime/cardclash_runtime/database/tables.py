"""The two tables that every service which sends or consumes events has in its schema."""

from sqlalchemy import Column, DateTime, LargeBinary, MetaData, Table, Text, func

from cardclash_runtime.database.statements import ID


def outbox_table(metadata: MetaData) -> Table:
    return Table(
        "outbox",
        metadata,
        Column("id", ID, primary_key=True),
        Column("subject", Text, nullable=False),
        Column("body", LargeBinary, nullable=False),
        Column("at", DateTime(timezone=True), nullable=False, server_default=func.now()),
    )


def set_aside_table(metadata: MetaData) -> Table:
    return Table(
        "set_aside",
        metadata,
        Column("subject", Text, primary_key=True),
        Column("digest", LargeBinary, primary_key=True),
        Column("body", LargeBinary, nullable=False),
        Column("error", Text, nullable=False),
        Column("at", DateTime(timezone=True), nullable=False, server_default=func.now()),
    )
