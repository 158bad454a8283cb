"""The terms of suspensions."""

from alembic import op

revision = "0009"
down_revision = "0008"
compatible_with = "0001"

# A trigger, since earlier versions go on lifting suspensions and erasing. An end that was left
# behind would lift the account's next suspension.
_SCHEMA = """
CREATE TABLE gateway.suspensions (
    account_id uuid PRIMARY KEY,
    reason text NOT NULL,
    given_by text NOT NULL,
    by_support boolean NOT NULL,
    until timestamptz,
    waits_for uuid
);
CREATE INDEX suspensions_by_end ON gateway.suspensions (until) WHERE until IS NOT NULL;
CREATE INDEX suspensions_waiting ON gateway.suspensions (account_id) WHERE waits_for IS NOT NULL;

CREATE FUNCTION gateway.forget_suspension() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM gateway.suspensions WHERE account_id = NEW.id;
    RETURN NULL;
END $$;

CREATE TRIGGER terms_end_with_suspension AFTER UPDATE OF suspended_at, erased_at
ON gateway.accounts FOR EACH ROW
WHEN (OLD.suspended_at IS NOT NULL AND NEW.suspended_at IS NULL OR NEW.erased_at IS NOT NULL)
EXECUTE FUNCTION gateway.forget_suspension();

GRANT SELECT, INSERT, UPDATE, DELETE ON gateway.suspensions TO cardclash_gateway;
"""


def upgrade() -> None:
    op.execute(_SCHEMA)
