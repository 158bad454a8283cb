"""Who an account is to the OpenID provider, or to the portal, and whose session a call opened."""

from alembic import op

revision = "0006"
down_revision = "0005"
compatible_with = "0001"

# A trigger, since earlier versions go on erasing accounts and know nothing of these columns.
_SCHEMA = """
ALTER TABLE gateway.accounts ADD COLUMN issuer text, ADD COLUMN subject text;
ALTER TABLE gateway.admin_outcomes ADD COLUMN player_id uuid;

CREATE FUNCTION gateway.forget_link() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    NEW.issuer = NULL;
    NEW.subject = NULL;
    RETURN NEW;
END $$;

CREATE TRIGGER erasure_forgets_link BEFORE UPDATE OF erased_at ON gateway.accounts
FOR EACH ROW WHEN (NEW.erased_at IS NOT NULL) EXECUTE FUNCTION gateway.forget_link();
"""


def upgrade() -> None:
    op.execute(_SCHEMA)
