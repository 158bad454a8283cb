"""Tournaments, their records and entries, and operators' repeats."""

from alembic import op

revision = "0008"
down_revision = "0007"
compatible_with = "0001"

_SCHEMA = """
CREATE TABLE matchmaker.tournaments (
    id uuid PRIMARY KEY,
    name text NOT NULL,
    host_id uuid,
    repeat_id uuid,
    request_key text UNIQUE,
    request_digest bigint NOT NULL,
    events integer NOT NULL,
    head bytea NOT NULL,
    summary bytea NOT NULL,
    state smallint NOT NULL,
    listed_at_ms bigint NOT NULL,
    revision integer NOT NULL,
    told_revision integer NOT NULL,
    told_at_ms bigint NOT NULL,
    pool text NOT NULL,
    tended_at_ms bigint NOT NULL,
    due_at_ms bigint,
    owed_since_ms bigint
);
CREATE INDEX due_tournaments ON matchmaker.tournaments (due_at_ms) WHERE due_at_ms IS NOT NULL;
CREATE INDEX listed_tournaments ON matchmaker.tournaments ((state > 2), listed_at_ms, id);
CREATE INDEX scheduled_tournaments ON matchmaker.tournaments ((state > 2), listed_at_ms, id)
    WHERE host_id IS NULL;
CREATE INDEX hosted_tournaments ON matchmaker.tournaments (host_id) WHERE host_id IS NOT NULL;

CREATE TABLE matchmaker.tournament_events (
    tournament_id uuid NOT NULL,
    number integer NOT NULL,
    event bytea NOT NULL,
    PRIMARY KEY (tournament_id, number)
);

CREATE TABLE matchmaker.tournament_entries (
    id uuid PRIMARY KEY,
    tournament_id uuid NOT NULL,
    player_id uuid NOT NULL,
    stage text NOT NULL,
    since_ms bigint NOT NULL,
    name text NOT NULL,
    deck text,
    entropy bytea NOT NULL,
    stake bigint NOT NULL,
    waited_ms integer NOT NULL DEFAULT 0,
    shown bytea
);
CREATE INDEX entries_by_tournament ON matchmaker.tournament_entries (tournament_id, stage);
CREATE INDEX entries_by_player ON matchmaker.tournament_entries (player_id, stage);

CREATE TABLE matchmaker.tournament_repeats (
    id uuid PRIMARY KEY,
    terms bytea NOT NULL,
    every_ms bigint NOT NULL,
    last_start_ms bigint
);
CREATE INDEX due_repeats ON matchmaker.tournament_repeats (last_start_ms);

ALTER TABLE matchmaker.activities
    DROP CONSTRAINT activities_check,
    ADD CONSTRAINT activities_check CHECK (
        num_nonnulls(ticket_id, lobby_id) = 1
        OR (num_nonnulls(ticket_id, lobby_id) = 0 AND match_id IS NOT NULL)
    );

GRANT SELECT, INSERT ON matchmaker.tournament_events TO cardclash_matchmaker;
GRANT SELECT, INSERT, UPDATE ON matchmaker.tournaments, matchmaker.tournament_repeats
    TO cardclash_matchmaker;
GRANT SELECT, INSERT, UPDATE, DELETE ON matchmaker.tournament_entries TO cardclash_matchmaker;
"""


def upgrade() -> None:
    op.execute(_SCHEMA)
