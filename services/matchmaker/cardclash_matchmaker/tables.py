"""The matchmaker's schema. Games, modes, states and reasons are their numbers in the public API."""

from sqlalchemy import (
    ARRAY,
    BigInteger,
    Boolean,
    CheckConstraint,
    Column,
    Date,
    DateTime,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    SmallInteger,
    Table,
    Text,
    UniqueConstraint,
    false,
    func,
    text,
    true,
)

from cardclash_runtime.database.statements import ID
from cardclash_runtime.database.tables import outbox_table, set_aside_table

_TIME = DateTime(timezone=True)

metadata = MetaData("matchmaker")

# The primary key is what keeps a player to one activity.
activities = Table(
    "activities",
    metadata,
    Column("player_id", ID, primary_key=True),
    Column("name", Text, nullable=False),
    Column("deck", Text),  # JSON: copies by card id. Editing the saved deck leaves it be
    Column("ticket_id", ID),
    Column("lobby_id", ID),
    Column("match_id", ID),  # set and cleared only with the match's row in `pairings`
    Column("seen_at", _TIME, nullable=False),  # when a gateway last held one of its streams
    # A tournament's match begins with neither.
    CheckConstraint(
        "num_nonnulls(ticket_id, lobby_id) = 1"
        " OR (num_nonnulls(ticket_id, lobby_id) = 0 AND match_id IS NOT NULL)"
    ),
    Index("activities_by_match", "match_id"),
)

# Kept for a day after they end, to answer retries.
tickets = Table(
    "tickets",
    metadata,
    Column("id", ID, primary_key=True),
    Column("player_id", ID, nullable=False),
    Column("match_id", ID),
    Column("queued_at", _TIME, nullable=False, server_default=func.now()),
    Column("house_at", _TIME, nullable=False),
    Column("request_digest", BigInteger, nullable=False),
    Column("fee", Integer, nullable=False),
    Column("revision", Integer, nullable=False, server_default=text("1")),
    Column("game", SmallInteger, nullable=False),
    Column("mode", SmallInteger, nullable=False),
    Column("state", SmallInteger, nullable=False),
    Column("reason", SmallInteger, nullable=False, server_default=text("0")),
    Column("cancel_asked", Boolean, nullable=False, server_default=false()),
    Column("request_id", Text, nullable=False),
    Column("rating", Integer),  # null if the mode has none, or the match service did not say
    UniqueConstraint("player_id", "request_id"),
)

# Matches that have been neither refused nor ended.
pairings = Table(
    "pairings",
    metadata,
    Column("match_id", ID, primary_key=True),
    Column("at", _TIME, nullable=False, server_default=func.now()),
    Column("pairing", LargeBinary, nullable=False),  # a cardclash.bus.v1.Pairing
    Column("state", Text, nullable=False, server_default="paired"),
    Column("attempts", Integer, nullable=False, server_default=text("0")),
    # Null before the first check. An index would cost every match more than it saves the sweep.
    Column("next_check_at", _TIME),
)

lobbies = Table(
    "lobbies",
    metadata,
    Column("id", ID, primary_key=True),
    Column("code", Text, nullable=False, unique=True),
    Column("is_open", Boolean, nullable=False),
    Column("expires_at", _TIME, nullable=False),
    Column("rematch_of", ID),
    Column("lobby", LargeBinary, nullable=False),  # a cardclash.v1.Lobby
    Index("open_lobbies", "expires_at", postgresql_where=text("is_open")),
    Index("open_rematches", "rematch_of", unique=True, postgresql_where=text("is_open")),
)

lobby_requests = Table(
    "lobby_requests",
    metadata,
    Column("player_id", ID, primary_key=True),
    Column("request_id", Text, primary_key=True),
    Column("request_digest", BigInteger, nullable=False),
    Column("lobby_id", ID, ForeignKey(lobbies.c.id, ondelete="CASCADE"), nullable=False),
    Index("lobby_requests_by_lobby", "lobby_id"),
)

invitations = Table(
    "invitations",
    metadata,
    Column("lobby_id", ID, ForeignKey(lobbies.c.id, ondelete="CASCADE"), primary_key=True),
    Column("player_id", ID, primary_key=True),
    Column("pending", Boolean, nullable=False, server_default=true()),
    Column("times", Integer, nullable=False, server_default=text("1")),
    Column("sent_at", _TIME, nullable=False, server_default=func.now()),  # the last time
    Index("pending_invitations", "player_id", postgresql_where=text("pending")),
)

# Players who have lately been suspended or erased. Their matches until then have no rematch.
rematch_bars = Table(
    "rematch_bars",
    metadata,
    Column("player_id", ID, primary_key=True),
    Column("before_match_id", ID, nullable=False),
)

# One row for each direction: a request, or a block.
relations = Table(
    "relations",
    metadata,
    Column("player_id", ID, primary_key=True),
    Column("other_id", ID, primary_key=True),
    Column("blocked", Boolean, nullable=False),
    Index("relations_by_other", "other_id", "player_id"),
)

spectating_off = Table("spectating_off", metadata, Column("player_id", ID, primary_key=True))

decks = Table(
    "decks",
    metadata,
    Column("id", ID, primary_key=True),
    Column("player_id", ID, nullable=False),
    Column("name", Text, nullable=False),
    Column("cards", Text, nullable=False),  # JSON: copies by card id
    UniqueConstraint("player_id", "name"),
)

deck_choices = Table(
    "deck_choices",
    metadata,
    Column("player_id", ID, primary_key=True),
    Column("deck_id", Text, nullable=False),  # a saved or starter deck, which may be gone
)

early_exits = Table(
    "early_exits",
    metadata,
    Column("player_id", ID, nullable=False),
    Column("at", _TIME, nullable=False, server_default=func.now()),
    Column("cooldown_ends_at", _TIME, nullable=False),
    Index("early_exits_by_player", "player_id"),
)

pair_xp = Table(
    "pair_xp",
    metadata,
    Column("day", Date, primary_key=True, server_default=func.current_date()),
    Column("low_id", ID, primary_key=True),
    Column("high_id", ID, primary_key=True),
    Column("xp", Integer, nullable=False),
)

pair_coins = Table(
    "pair_coins",
    metadata,
    Column("day", Date, primary_key=True),  # in UTC
    Column("low_id", ID, primary_key=True),
    Column("high_id", ID, primary_key=True),
    Column("net", BigInteger, nullable=False),  # what the low id has lost to the high, in lobbies
)

# Null stands for all.
pauses = Table("pauses", metadata, Column("game", SmallInteger), Column("fee", BigInteger))

# With no row, the setting's fees are on offer.
fee_offer = Table(
    "fee_offer",
    metadata,
    Column("only_row", Boolean, primary_key=True, server_default=true()),
    Column("fees", ARRAY(BigInteger), nullable=False),
    CheckConstraint("only_row", name="fee_offer_has_one_row"),
)

# The fields of brackets.model.Listing. Times are by the database's clock.
tournaments = Table(
    "tournaments",
    metadata,
    Column("id", ID, primary_key=True),
    Column("name", Text, nullable=False),
    Column("host_id", ID),
    Column("repeat_id", ID),
    Column("request_key", Text, unique=True),
    Column("request_digest", BigInteger, nullable=False),
    Column("events", Integer, nullable=False),
    Column("head", LargeBinary, nullable=False),
    Column("summary", LargeBinary, nullable=False),
    Column("state", SmallInteger, nullable=False),
    Column("listed_at_ms", BigInteger, nullable=False),
    Column("revision", Integer, nullable=False),
    Column("told_revision", Integer, nullable=False),
    Column("told_at_ms", BigInteger, nullable=False),
    Column("pool", Text, nullable=False),
    Column("tended_at_ms", BigInteger, nullable=False),
    Column("due_at_ms", BigInteger),
    Column("owed_since_ms", BigInteger),
    Index("due_tournaments", "due_at_ms", postgresql_where=text("due_at_ms IS NOT NULL")),
    Index("listed_tournaments", text("(state > 2)"), "listed_at_ms", "id"),
    Index(
        "scheduled_tournaments",
        text("(state > 2)"),
        "listed_at_ms",
        "id",
        postgresql_where=text("host_id IS NULL"),
    ),
    Index("hosted_tournaments", "host_id", postgresql_where=text("host_id IS NOT NULL")),
)

# The service's role can add to it, and can neither change nor delete a row.
tournament_events = Table(
    "tournament_events",
    metadata,
    Column("tournament_id", ID, primary_key=True),
    Column("number", Integer, primary_key=True, autoincrement=False),
    Column("event", LargeBinary, nullable=False),  # a cardclash.log.v1.TournamentEvent
)

tournament_entries = Table(
    "tournament_entries",
    metadata,
    Column("id", ID, primary_key=True),
    Column("tournament_id", ID, nullable=False),
    Column("player_id", ID, nullable=False),
    Column("stage", Text, nullable=False),
    Column("since_ms", BigInteger, nullable=False),
    Column("name", Text, nullable=False),  # this and the deck go once it has no match to come
    Column("deck", Text),
    Column("entropy", LargeBinary, nullable=False),
    Column("stake", BigInteger, nullable=False),
    Column("waited_ms", Integer, nullable=False, server_default=text("0")),
    Column("shown", LargeBinary),  # a cardclash.v1.TournamentEntry, while it has a place
    Index("entries_by_tournament", "tournament_id", "stage"),
    Index("entries_by_player", "player_id", "stage"),
)

tournament_repeats = Table(
    "tournament_repeats",
    metadata,
    Column("id", ID, primary_key=True),
    Column("terms", LargeBinary, nullable=False),
    Column("every_ms", BigInteger, nullable=False),
    Column("last_start_ms", BigInteger),  # null once it has been stopped
    Index("due_repeats", "last_start_ms"),
)

outbox = outbox_table(metadata)
set_aside = set_aside_table(metadata)
