"""Who is kept off the leaderboards, and players' links to replays."""

from alembic import op

revision = "0012"
down_revision = "0011"
compatible_with = "0001"

# Triggers, since earlier versions go on suspending and erasing accounts.
_SCHEMA = """
CREATE TABLE gateway.board_visibility (
    player_id uuid PRIMARY KEY,
    hidden boolean NOT NULL,
    version bigint NOT NULL,
    told boolean NOT NULL
);
CREATE INDEX untold_visibility ON gateway.board_visibility (player_id) WHERE NOT told;

CREATE TABLE gateway.replay_links (
    code text PRIMARY KEY,
    player_id uuid NOT NULL,
    match_id uuid NOT NULL,
    shared_at timestamptz NOT NULL DEFAULT now(),
    ended_at timestamptz
);
CREATE INDEX replay_links_by_player ON gateway.replay_links (player_id, shared_at);
CREATE UNIQUE INDEX live_replay_links
ON gateway.replay_links (player_id, match_id) WHERE ended_at IS NULL;

GRANT SELECT, INSERT, UPDATE ON gateway.board_visibility TO cardclash_gateway;
GRANT SELECT, INSERT, UPDATE (ended_at) ON gateway.replay_links TO cardclash_gateway;

CREATE FUNCTION gateway.note_visibility() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO gateway.board_visibility AS last VALUES (
        NEW.id, NEW.suspended_at IS NOT NULL, extract(epoch FROM clock_timestamp()) * 1e6, false
    ) ON CONFLICT (player_id) DO UPDATE SET
        hidden = excluded.hidden, told = false,
        version = greatest(excluded.version, last.version + 1);
    RETURN NEW;
END $$;

CREATE FUNCTION gateway.end_replay_links() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    UPDATE gateway.replay_links SET ended_at = now() WHERE player_id = NEW.id AND ended_at IS NULL;
    RETURN NEW;
END $$;

CREATE TRIGGER suspension_hides AFTER UPDATE OF suspended_at ON gateway.accounts
FOR EACH ROW WHEN ((NEW.suspended_at IS NULL) <> (OLD.suspended_at IS NULL))
EXECUTE FUNCTION gateway.note_visibility();

CREATE TRIGGER erasure_ends_replay_links AFTER UPDATE OF erased_at ON gateway.accounts
FOR EACH ROW WHEN (NEW.erased_at IS NOT NULL) EXECUTE FUNCTION gateway.end_replay_links();
"""


def upgrade() -> None:
    op.execute(_SCHEMA)
