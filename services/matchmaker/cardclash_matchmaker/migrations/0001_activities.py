"""Activities, tickets, lobbies, friends and decks."""

from alembic import op

from cardclash_runtime.schema import messaging_tables_v1

revision = "0001"
down_revision = None

# Games, modes, states and reasons are stored as their numbers in the public API.
_SCHEMA = """
-- The primary key is what keeps a player to one activity.
CREATE TABLE matchmaker.activities (
    player_id uuid PRIMARY KEY,
    name text NOT NULL,
    deck text,  -- JSON: copies by card id, fixed when the activity began
    ticket_id uuid,
    lobby_id uuid,
    match_id uuid,
    seen_at timestamptz NOT NULL,  -- when a gateway last held one of its streams
    CHECK ((ticket_id IS NULL) <> (lobby_id IS NULL))
);
CREATE INDEX activities_by_match ON matchmaker.activities (match_id);

-- Kept for a day after they end, to answer retries.
CREATE TABLE matchmaker.tickets (
    id uuid PRIMARY KEY,
    player_id uuid NOT NULL,
    match_id uuid,
    queued_at timestamptz NOT NULL DEFAULT now(),
    house_at timestamptz NOT NULL,
    request_digest bigint NOT NULL,
    fee integer NOT NULL,
    revision integer NOT NULL DEFAULT 1,
    game smallint NOT NULL,
    mode smallint NOT NULL,
    state smallint NOT NULL,
    reason smallint NOT NULL DEFAULT 0,
    cancel_asked boolean NOT NULL DEFAULT false,
    request_id text NOT NULL,
    UNIQUE (player_id, request_id)
) WITH (fillfactor = 85);

-- Matches that have been neither refused nor ended.
CREATE TABLE matchmaker.pairings (
    match_id uuid PRIMARY KEY,
    at timestamptz NOT NULL DEFAULT now(),
    pairing bytea NOT NULL
);

CREATE TABLE matchmaker.lobbies (
    id uuid PRIMARY KEY,
    code text NOT NULL UNIQUE,
    is_open boolean NOT NULL,
    expires_at timestamptz NOT NULL,
    rematch_of uuid,
    lobby bytea NOT NULL  -- a cardclash.v1.Lobby
);
CREATE INDEX open_lobbies ON matchmaker.lobbies (expires_at) WHERE is_open;
CREATE UNIQUE INDEX open_rematches ON matchmaker.lobbies (rematch_of) WHERE is_open;

CREATE TABLE matchmaker.lobby_requests (
    player_id uuid NOT NULL,
    request_id text NOT NULL,
    request_digest bigint NOT NULL,
    lobby_id uuid NOT NULL REFERENCES matchmaker.lobbies ON DELETE CASCADE,
    PRIMARY KEY (player_id, request_id)
);
CREATE INDEX lobby_requests_by_lobby ON matchmaker.lobby_requests (lobby_id);

CREATE TABLE matchmaker.invitations (
    lobby_id uuid NOT NULL REFERENCES matchmaker.lobbies ON DELETE CASCADE,
    player_id uuid NOT NULL,
    pending boolean NOT NULL DEFAULT true,
    PRIMARY KEY (lobby_id, player_id)
);
CREATE INDEX pending_invitations ON matchmaker.invitations (player_id) WHERE pending;

-- One row for each direction. Two players are friends when each has asked the other.
CREATE TABLE matchmaker.relations (
    player_id uuid NOT NULL,
    other_id uuid NOT NULL,
    blocked boolean NOT NULL,
    PRIMARY KEY (player_id, other_id)
);
CREATE INDEX relations_by_other ON matchmaker.relations (other_id, player_id);

CREATE TABLE matchmaker.decks (
    id uuid PRIMARY KEY,
    player_id uuid NOT NULL,
    name text NOT NULL,
    cards text NOT NULL,  -- JSON: copies by card id
    UNIQUE (player_id, name)
);

CREATE TABLE matchmaker.early_exits (
    player_id uuid NOT NULL,
    at timestamptz NOT NULL DEFAULT now(),
    cooldown_ends_at timestamptz NOT NULL
);
CREATE INDEX early_exits_by_player ON matchmaker.early_exits (player_id);

CREATE TABLE matchmaker.pair_xp (
    day date NOT NULL DEFAULT current_date,
    low_id uuid NOT NULL,
    high_id uuid NOT NULL,
    xp integer NOT NULL,
    PRIMARY KEY (day, low_id, high_id)
);

-- Null stands for all.
CREATE TABLE matchmaker.pauses (game smallint, fee bigint);

GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA matchmaker TO cardclash_matchmaker;
REVOKE ALL ON matchmaker.alembic_version FROM cardclash_matchmaker;
"""


def upgrade() -> None:
    op.execute(_SCHEMA + messaging_tables_v1("matchmaker"))
