"""Guests who have lost a log-in, and are to be looked at for purging."""

from alembic import op

revision = "0014"
down_revision = "0013"
compatible_with = "0001"

# A trigger, since earlier versions go on deleting expired log-ins.
_SCHEMA = """
CREATE TABLE gateway.lapsed_guests (account_id uuid PRIMARY KEY);
GRANT SELECT, INSERT, DELETE ON gateway.lapsed_guests TO cardclash_gateway;
GRANT DELETE ON gateway.accounts TO cardclash_gateway;

INSERT INTO gateway.lapsed_guests
SELECT id FROM gateway.accounts
WHERE username IS NULL AND subject IS NULL AND erased_at IS NULL
    AND NOT EXISTS (SELECT FROM gateway.sessions WHERE account_id = accounts.id);

CREATE FUNCTION gateway.note_lapsed_guests() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO gateway.lapsed_guests
    SELECT id FROM gateway.accounts
    WHERE id = OLD.account_id AND username IS NULL AND subject IS NULL AND erased_at IS NULL
    ON CONFLICT DO NOTHING;
    RETURN NULL;
END $$;

CREATE TRIGGER lost_log_in_notes_guest AFTER DELETE ON gateway.sessions
FOR EACH ROW EXECUTE FUNCTION gateway.note_lapsed_guests();
"""


def upgrade() -> None:
    op.execute(_SCHEMA)
