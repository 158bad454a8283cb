"""The match logs, the workers' leases, the projections, and the auditors' view."""

from alembic import op

from cardclash_runtime.schema import messaging_tables_v1

revision = "0001"
down_revision = None

_SCHEMA = """
-- One row holds the events that one commit added to one match. A row for each event would take
-- half as much space again, most of it in the index.
CREATE TABLE match.log (
    match_id uuid NOT NULL,
    seq integer NOT NULL,  -- of the row's first event, from 0
    head bytea NOT NULL,  -- the hash of its last event
    events bytea NOT NULL,  -- a cardclash.log.v1.Append
    PRIMARY KEY (match_id, seq)
);

-- A worker may write for as long as its row is here.
CREATE TABLE match.workers (
    id uuid PRIMARY KEY,
    renewed_at timestamptz NOT NULL DEFAULT now(),
    batch bigint NOT NULL DEFAULT 0  -- the last one that it committed
) WITH (fillfactor = 20);

-- The people in matches that have not ended.
CREATE TABLE match.live (
    match_id uuid NOT NULL,
    player_id uuid NOT NULL,
    worker_id uuid NOT NULL,
    PRIMARY KEY (match_id, player_id)
);
CREATE INDEX live_by_player ON match.live (player_id);

CREATE TABLE match.endings (
    match_id uuid PRIMARY KEY,
    ended_at timestamptz NOT NULL,
    fee bigint NOT NULL,
    game text NOT NULL,
    ending text NOT NULL,
    winners text[] NOT NULL,
    announcement bytea NOT NULL  -- a cardclash.bus.v1.MatchEnded
);
CREATE INDEX endings_by_time ON match.endings (ended_at, match_id);

-- Projections, which can be emptied and rebuilt from the logs.
CREATE TABLE match.history (
    player_id uuid NOT NULL,
    ended_at_ms bigint NOT NULL,
    match_id uuid NOT NULL,
    xp integer NOT NULL,
    counts_as text NOT NULL,  -- on the record: win, loss, draw, or void for not at all
    PRIMARY KEY (player_id, ended_at_ms, match_id)
);
CREATE TABLE match.standings (
    player_id uuid PRIMARY KEY,
    xp bigint NOT NULL,
    wins integer NOT NULL,
    losses integer NOT NULL,
    draws integer NOT NULL
);
CREATE INDEX standings_by_xp ON match.standings (xp, player_id) WHERE xp > 0;

CREATE VIEW match.results AS
    SELECT match_id, game, fee, ending, winners, ended_at FROM match.endings;

GRANT SELECT, INSERT ON match.log, match.endings TO cardclash_match;
GRANT SELECT, INSERT, UPDATE, DELETE ON match.workers, match.live, match.history, match.standings
    TO cardclash_match;
GRANT USAGE ON SCHEMA match TO cardclash_auditor;
GRANT SELECT ON match.results TO cardclash_auditor;
"""


def upgrade() -> None:
    op.execute(_SCHEMA + messaging_tables_v1("match"))
