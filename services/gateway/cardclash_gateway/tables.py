"""The gateway's schema, as its migrations leave it."""

from sqlalchemy import (
    BigInteger,
    Boolean,
    CheckConstraint,
    Column,
    Date,
    DateTime,
    ForeignKey,
    Identity,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    func,
    literal_column,
    text,
)
from sqlalchemy.dialects.postgresql import ARRAY

from cardclash_runtime.database.statements import ID

metadata = MetaData(schema="gateway")

accounts = Table(
    "accounts",
    metadata,
    Column("id", ID, primary_key=True),
    Column("name", Text, nullable=False),
    Column("username", Text),
    Column("username_key", Text, unique=True),  # case folded
    Column("password_hash", Text),
    Column("role", Text, nullable=False, server_default="player"),
    Column("created_at", DateTime(timezone=True), nullable=False, server_default=func.now()),
    Column("suspended_at", DateTime(timezone=True)),
    Column("erased_at", DateTime(timezone=True)),
    # For a day, lets a guest's retried sign-in find this account.
    Column("sign_in_key", LargeBinary, unique=True),
    # Whether it is owed the welcome grant. Null once the wallet has opened its account, so this
    # column is the gateway's outbox.
    Column("welcome", Boolean),
    # What the username looks like. Null until a gateway fills it in, if an older version made it.
    Column("username_skeletons", ARRAY(Text)),
    # Who it is to the OpenID provider, or to the portal. A trigger clears both on erasure.
    Column("issuer", Text),
    Column("subject", Text),
    CheckConstraint("role IN ('player', 'support', 'auditor', 'operator')", "accounts_role_check"),
    Index(
        "accounts_by_link",
        "subject",
        "issuer",
        unique=True,
        postgresql_where=text("subject IS NOT NULL"),
    ),
    Index("accounts_awaiting_wallet", "id", postgresql_where=text("welcome IS NOT NULL")),
    # Not IS NOT NULL: after a quiet day the planner would look up each key by reading all of this.
    Index(
        "accounts_with_sign_in_key", "created_at", postgresql_where=text("length(sign_in_key) > 0")
    ),
    Index(
        "accounts_by_skeleton",
        "username_skeletons",
        postgresql_using="gin",
        postgresql_where=text("username_skeletons IS NOT NULL"),
    ),
    Index(
        "accounts_with_stale_skeletons",
        "id",
        postgresql_where=text("(username IS NULL) <> (username_skeletons IS NULL)"),
    ),
)

# Guests who have lost a log-in, until they have been looked at. A trigger fills it.
lapsed_guests = Table("lapsed_guests", metadata, Column("account_id", ID, primary_key=True))

sessions = Table(
    "sessions",
    metadata,
    Column("id", ID, primary_key=True),
    Column("account_id", ID, ForeignKey(accounts.c.id), nullable=False),
    Column("refresh_digest", LargeBinary, nullable=False, unique=True),
    Column("expires_at", DateTime(timezone=True), nullable=False),
    Column("revoked_at", DateTime(timezone=True)),
    Column("user_agent", Text, nullable=False, server_default=""),
    Index("sessions_by_account", "account_id"),
    Index("sessions_by_expiry", "expires_at"),
    Index("sessions_revoked", "revoked_at", postgresql_where=text("revoked_at IS NOT NULL")),
)

# The terms of a suspension. A trigger drops them when it is lifted, or the account is erased.
suspensions = Table(
    "suspensions",
    metadata,
    Column("account_id", ID, primary_key=True),
    Column("reason", Text, nullable=False),
    Column("given_by", Text, nullable=False),  # as the record of staff calls names the caller
    Column("by_support", Boolean, nullable=False),
    Column("until", DateTime(timezone=True)),
    Column("waits_for", ID),  # a match; set until the account's log-ins have been ended
    Index("suspensions_by_end", "until", postgresql_where=text("until IS NOT NULL")),
    Index("suspensions_waiting", "account_id", postgresql_where=text("waits_for IS NOT NULL")),
)

# A trigger empties these two, and each session's user agent, of an account that is erased.
renames = Table(
    "renames",
    metadata,
    Column("player_id", ID, primary_key=True),
    Column("at", DateTime(timezone=True), nullable=False),  # the last
    Column("paid_off_at", DateTime(timezone=True), nullable=False),  # see `after_own_rename`
    Index("renames_by_time", "at"),
)
reset_codes = Table(
    "reset_codes",
    metadata,
    Column("player_id", ID, primary_key=True),
    Column("digest", LargeBinary, nullable=False),
    Column("role", Text, nullable=False),
    Column("expires_at", DateTime(timezone=True), nullable=False),
)

# Users whose linked accounts were erased, with nothing that leads back to those accounts.
former_links = Table(
    "former_links",
    metadata,
    Column("digest", LargeBinary, primary_key=True),
    Column("excluded_until", DateTime(timezone=True)),
    Column("kept_until", DateTime(timezone=True), nullable=False),
    Index("former_links_by_end", "kept_until"),
)

# How many accounts each address has made today.
welcomes = Table(
    "welcomes",
    metadata,
    Column("day", Date, primary_key=True, server_default=func.current_date()),
    Column("address", Text, primary_key=True),
    Column("accounts", Integer, nullable=False, server_default=text("1")),
)

# Every call that staff make to the Admin API, written before it is carried out.
admin_calls = Table(
    "admin_calls",
    metadata,
    Column("id", BigInteger, Identity(always=True), primary_key=True),
    Column("at", DateTime(timezone=True), nullable=False, server_default=func.now()),
    Column("changes", Boolean, nullable=False),
    Column("caller", Text, nullable=False),
    Column("role", Text, nullable=False),
    Column("method", Text, nullable=False),
    Column("request", Text, nullable=False),
)
# The id of the player whom a call concerns.
CALLS_PLAYER = literal_column(
    """"substring"(request, 'player[^0-9]{1,7}([0-9a-f-]{36})'::text)""", Text
)
Index("admin_changes_by_player", CALLS_PLAYER, admin_calls.c.id, postgresql_where=text("changes"))

# A table of its own, so that the gateway needs no right to update the record.
admin_outcomes = Table(
    "admin_outcomes",
    metadata,
    Column("id", BigInteger, primary_key=True, autoincrement=False),
    Column("outcome", Text, nullable=False),
    Column("player_id", ID),  # whose account the call opened or made
)

# Picks that were refused, and streams that a gateway closed, for `audit replay` to tell.
seat_notes = Table(
    "seat_notes",
    metadata,
    Column("match_id", ID, primary_key=True),
    Column("player_id", ID, primary_key=True),
    Column("reason", Text, primary_key=True),
    Column("occasion", BigInteger, primary_key=True, autoincrement=False),
    Column("at_ms", BigInteger, nullable=False),
    Column("command", LargeBinary, nullable=False),
    Index("seat_notes_by_player", "player_id", "at_ms"),
)

api_keys = Table(
    "api_keys",
    metadata,
    Column("id", ID, primary_key=True),
    Column("name", Text, nullable=False),
    Column("digest", LargeBinary, nullable=False, unique=True),  # of the token
    Column("scopes", ARRAY(Text), nullable=False),
    Column("daily_coins", BigInteger, nullable=False),
    Column("created_at", DateTime(timezone=True), nullable=False, server_default=func.now()),
    Column("expires_at", DateTime(timezone=True), nullable=False),
    Column("revoked_at", DateTime(timezone=True)),
    Index("api_keys_by_name", "name", unique=True, postgresql_where=text("revoked_at IS NULL")),
)

webhooks = Table(
    "webhooks",
    metadata,
    Column("id", ID, primary_key=True),
    Column("name", Text, nullable=False, unique=True),
    Column("url", Text, nullable=False),
    Column("batch", Integer, nullable=False),
    Column("created_at", DateTime(timezone=True), nullable=False, server_default=func.now()),
    Column("secret", LargeBinary, nullable=False),  # encrypted, as is the old one
    Column("request_id", Text, nullable=False),  # of the call that made the secret
    Column("old_secret", LargeBinary),
    Column("old_secret_until", DateTime(timezone=True)),
    # The lease: the one gateway that may send, and when it last said so.
    Column("sender", ID),
    Column("leased_at", DateTime(timezone=True)),
)

# See `feed.webhooks.model.Progress`.
webhook_cursors = Table(
    "webhook_cursors",
    metadata,
    Column("webhook_id", ID, ForeignKey(webhooks.c.id, ondelete="CASCADE"), primary_key=True),
    Column("log", Text, primary_key=True),
    Column("follower", ID),  # the only one that may save. Null after an operator's move
    Column("cursor", Text, nullable=False),
    Column("behind", BigInteger, nullable=False),
    Column("waiting_since_ms", BigInteger, nullable=False),
    Column("failures", Integer, nullable=False),
    Column("error", Text, nullable=False),
    Column("delivered_at_ms", BigInteger, nullable=False),
)

player_reports = Table(
    "player_reports",
    metadata,
    Column("id", ID, primary_key=True),
    Column("at", DateTime(timezone=True), nullable=False, server_default=func.now()),
    Column("match_id", ID, nullable=False),
    Column("reporter_id", ID, nullable=False),
    Column("reported_id", ID, nullable=False),
    Column("cause", Text, nullable=False),
    Column("note", Text, nullable=False),
    # These are null while it is open.
    Column("outcome", Text),
    Column("closed_at", DateTime(timezone=True)),
    Column("closed_by", Text),
    Column("reason", Text),
    Index("reports_by_reporter", "reporter_id", "match_id", "reported_id", unique=True),
    Index("reports_by_reported", "reported_id"),
    Index("open_reports", "id", postgresql_where=text("outcome IS NULL")),
)

# Whoever has been suspended, for the match service's leaderboards. A trigger writes it.
board_visibility = Table(
    "board_visibility",
    metadata,
    Column("player_id", ID, primary_key=True),
    Column("hidden", Boolean, nullable=False),
    Column("version", BigInteger, nullable=False),  # a time, so that it grows across a restore
    Column("told", Boolean, nullable=False),
    Index("untold_visibility", "player_id", postgresql_where=text("NOT told")),
)

replay_links = Table(
    "replay_links",
    metadata,
    Column("code", Text, primary_key=True),
    Column("player_id", ID, nullable=False),
    Column("match_id", ID, nullable=False),
    Column("shared_at", DateTime(timezone=True), nullable=False, server_default=func.now()),
    Column("ended_at", DateTime(timezone=True)),
    Index("replay_links_by_player", "player_id", "shared_at"),
    Index(
        "live_replay_links",
        "player_id",
        "match_id",
        unique=True,
        postgresql_where=text("ended_at IS NULL"),
    ),
)
