"""The wallet's tables. The migrations add the checks, the triggers and the auditors' views."""

from datetime import datetime

from sqlalchemy import (
    ARRAY,
    BigInteger,
    Boolean,
    Column,
    Date,
    DateTime,
    ForeignKey,
    Identity,
    Index,
    LargeBinary,
    MetaData,
    Sequence,
    Table,
    Text,
    false,
    func,
    text,
)

from cardclash_runtime.database.statements import ID
from cardclash_runtime.database.tables import outbox_table, set_aside_table
from cardclash_runtime.sealing.tables import seal_tables

metadata = MetaData("wallet")

_ACCOUNT_NAME = Text(collation="C")


def _written_at() -> Column[datetime]:
    now = func.statement_timestamp()
    return Column("at", DateTime(timezone=True), nullable=False, server_default=now)


# Running totals for players and the house. The entries are the record.
accounts = Table(
    "accounts",
    metadata,
    Column("account", _ACCOUNT_NAME, primary_key=True),
    Column("balance", BigInteger, nullable=False, server_default="0"),
    Column("in_pots", BigInteger, nullable=False, server_default="0"),
    # The day that the next three columns speak of.
    Column("day", Date, nullable=False, server_default=func.current_date()),
    Column("lost", BigInteger, nullable=False, server_default="0"),
    Column("won_from_house", BigInteger, nullable=False, server_default="0"),
    Column("loss_limit", BigInteger),
    Column("later_loss_limit", BigInteger),
    Column("top_up_from", Date, nullable=False, server_default=func.current_date()),
    Column("excluded_until", DateTime(timezone=True)),  # a trigger refuses to shorten it
    Column("held_at", DateTime(timezone=True)),
    Column("hold_reason", Text),
    Column("in_pools", BigInteger, nullable=False, server_default="0"),
)

# Each time that a player has shut off its paid play, or lengthened that.
exclusions = Table(
    "exclusions",
    metadata,
    Column("account", _ACCOUNT_NAME, primary_key=True),
    Column("until", DateTime(timezone=True), primary_key=True),
    _written_at(),
)

transfer_ids = Sequence("transfer_ids", metadata=metadata)

entries = Table(
    "entries",
    metadata,
    Column("transfer_id", BigInteger, nullable=False),
    Column("amount", BigInteger, nullable=False),
    Column("balance", BigInteger),  # afterwards; null for the mint, pots and pools
    _written_at(),
    Column("match_id", ID),
    Column("kind", Text, nullable=False),
    Column("account", _ACCOUNT_NAME, nullable=False),
    Index("entries_by_transfer", "transfer_id"),
    Index("entries_by_match", "match_id", postgresql_where=text("match_id IS NOT NULL")),
    Index(
        "entries_by_account", "account", "transfer_id", postgresql_where=text("balance IS NOT NULL")
    ),
)

# Grants and adjustments, each under a key that is kept for ever.
credits = Table(
    "credits",
    metadata,
    Column("key", Text, primary_key=True),
    Column("transfer_id", BigInteger, nullable=False, unique=True),
    Column("account", _ACCOUNT_NAME, nullable=False),
    Column("amount", BigInteger, nullable=False),
    Column("note", Text, nullable=False),
    Column("note_is_shown", Boolean, nullable=False, server_default=false()),
)

# The credits that are a portal's orders.
filled_orders = Table(
    "filled_orders",
    metadata,
    Column("order_id", Text, primary_key=True),
    Column("transfer_id", BigInteger, nullable=False, unique=True),
    Column("placed_by", Text, nullable=False),  # as the record of staff calls names the caller
)

# What each API key has moved in a day, each way.
key_days = Table(
    "key_days",
    metadata,
    Column("key_id", ID, primary_key=True),
    Column("day", Date, primary_key=True, server_default=func.current_date()),
    Column("kind", Text, primary_key=True),
    Column("coins", BigInteger, nullable=False),
)

# The wallet's first answer to a match id, which is permanent.
pots = Table(
    "pots",
    metadata,
    Column("match_id", ID, primary_key=True),
    _written_at(),
    Column("fee", BigInteger, nullable=False),
    Column("payers", ARRAY(Text), nullable=False),  # by seat
    Column("refusal", LargeBinary),  # a PotRefused, if the pot was not opened
)

# Payout and refund share this key.
settlements = Table(
    "settlements",
    metadata,
    Column("match_id", ID, ForeignKey(pots.c.match_id), primary_key=True),
    _written_at(),
    Column("head", LargeBinary, nullable=False),
    Column("shares", ARRAY(BigInteger), nullable=False),  # what each of the payers got
)

# The key that lets staff refund a match only once.
refunded_matches = Table(
    "refunded_matches",
    metadata,
    Column("match_id", ID, primary_key=True),
    Column("transfer_id", BigInteger, nullable=False, unique=True),
    _written_at(),
    Column("coins", BigInteger, nullable=False),
    Column("given_by", Text, nullable=False),  # as the record of staff calls names the caller
    Column("reason", Text, nullable=False),
    Index("refunded_matches_by_giver", "given_by", "at"),
)

open_pots = Table(
    "open_pots",
    metadata,
    Column("match_id", ID, primary_key=True),
    _written_at(),
    Column("coins", BigInteger, nullable=False),
    Column("pairing", LargeBinary, nullable=False),
)

# The wallet's first answer to a tournament's id, which is permanent.
pools = Table(
    "pools",
    metadata,
    Column("pool_id", ID, primary_key=True),
    _written_at(),
    Column("fee", BigInteger, nullable=False),
    Column("house_coins", BigInteger, nullable=False),
    Column("refusal", Text),  # an error's reason, if the pool was not opened
    Column("cause", Text),
)

# The same for an entry's id.
pool_entries = Table(
    "pool_entries",
    metadata,
    Column("entry_id", ID, primary_key=True),
    _written_at(),
    Column("pool_id", ID, ForeignKey(pools.c.pool_id), nullable=False),
    Column("account", _ACCOUNT_NAME, nullable=False),
    Column("refusal", Text),
    Column("cause", Text),
    Index("pool_entries_by_account", "account"),
)

# Prizes and the refund of everything share this key.
pool_closes = Table(
    "pool_closes",
    metadata,
    Column("pool_id", ID, ForeignKey(pools.c.pool_id), primary_key=True),
    _written_at(),
    Column("head", LargeBinary, nullable=False),
    Column("entrants", ARRAY(Text), nullable=False),  # none if it was called off
    Column("prizes", ARRAY(BigInteger), nullable=False),  # what each of those got
)

# The transfers that fill and empty a pool. An index on `entries` would stop the ledger to be built.
pool_transfers = Table(
    "pool_transfers",
    metadata,
    Column("transfer_id", BigInteger, primary_key=True, autoincrement=False),
    Column("pool_id", ID, ForeignKey(pools.c.pool_id), nullable=False),
    Column("head", LargeBinary),  # of the tournament's record, on the transfers of a close
    Index("pool_transfers_by_pool", "pool_id"),
)

open_pools = Table(
    "open_pools",
    metadata,
    Column("pool_id", ID, ForeignKey(pools.c.pool_id), primary_key=True),
    _written_at(),
)

# The entries that are in an open pool.
held_entries = Table(
    "held_entries",
    metadata,
    Column("pool_id", ID, primary_key=True),
    Column("account", _ACCOUNT_NAME, primary_key=True),
    Column("entry_id", ID, ForeignKey(pool_entries.c.entry_id), nullable=False, unique=True),
)

# The transfers and accounts that the ledger check has to look at, or has found wrong.
suspects = Table(
    "suspects",
    metadata,
    Column("id", BigInteger, Identity(always=True), primary_key=True),
    Column("transfer_id", BigInteger),
    Column("account", _ACCOUNT_NAME),
)

# One row: where the check's lap of the whole ledger has got to.
lap = Table(
    "lap",
    metadata,
    Column("transfer_id", BigInteger, nullable=False),
    Column("account", _ACCOUNT_NAME, nullable=False),
)

outbox = outbox_table(metadata)
set_aside = set_aside_table(metadata)
seals = seal_tables(metadata)
