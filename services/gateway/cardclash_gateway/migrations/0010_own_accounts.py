"""Renames, reset codes, devices, former links, and the indexes that a player's export needs."""

from alembic import op

from cardclash_runtime.database.migrating import create_index_concurrently

revision = "0010"
down_revision = "0009"
compatible_with = "0001"

# A trigger, since earlier versions go on erasing accounts and know nothing of all this.
_SCHEMA = """
ALTER TABLE gateway.sessions ADD COLUMN user_agent text NOT NULL DEFAULT '';

CREATE TABLE gateway.renames (
    player_id uuid PRIMARY KEY,
    at timestamptz NOT NULL,
    paid_off_at timestamptz NOT NULL
);
CREATE INDEX renames_by_time ON gateway.renames (at);

CREATE TABLE gateway.reset_codes (
    player_id uuid PRIMARY KEY,
    digest bytea NOT NULL,
    role text NOT NULL,
    expires_at timestamptz NOT NULL
);

CREATE TABLE gateway.former_links (
    digest bytea PRIMARY KEY,
    excluded_until timestamptz,
    kept_until timestamptz NOT NULL
);
CREATE INDEX former_links_by_end ON gateway.former_links (kept_until);

GRANT SELECT, INSERT, UPDATE, DELETE
ON gateway.renames, gateway.reset_codes, gateway.former_links TO cardclash_gateway;

CREATE FUNCTION gateway.forget_own_account() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    UPDATE gateway.sessions SET user_agent = '' WHERE account_id = NEW.id;
    DELETE FROM gateway.renames WHERE player_id = NEW.id;
    DELETE FROM gateway.reset_codes WHERE player_id = NEW.id;
    RETURN NEW;
END $$;

CREATE TRIGGER erasure_forgets_own_account AFTER UPDATE OF erased_at ON gateway.accounts
FOR EACH ROW WHEN (NEW.erased_at IS NOT NULL) EXECUTE FUNCTION gateway.forget_own_account();
"""


def upgrade() -> None:
    create_index_concurrently("seat_notes_by_player", "gateway.seat_notes", "(player_id, at_ms)")
    create_index_concurrently(
        "admin_changes_by_player",
        "gateway.admin_calls",
        "(substring(request, 'player[^0-9]{1,7}([0-9a-f-]{36})'), id) WHERE changes",
    )
    op.execute(_SCHEMA)
