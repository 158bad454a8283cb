"""Self-exclusions, holds and the refunds of matches, with the auditors' views of them."""

from alembic import op

revision = "0006"
down_revision = "0005"
compatible_with = "0002"

_SCHEMA = """
-- On the account, so that the lock which opens a pot also reads them.
ALTER TABLE wallet.accounts
    ADD COLUMN excluded_until timestamptz, ADD COLUMN held_at timestamptz,
    ADD COLUMN hold_reason text;

CREATE FUNCTION wallet.refuse_shortening() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    RAISE check_violation USING MESSAGE = 'a self-exclusion cannot be shortened';
END $$;
CREATE TRIGGER never_shortened BEFORE UPDATE OF excluded_until ON wallet.accounts FOR EACH ROW
    WHEN (coalesce(NEW.excluded_until, '-infinity') < OLD.excluded_until)
    EXECUTE FUNCTION wallet.refuse_shortening();

CREATE TABLE wallet.exclusions (
    account text COLLATE "C" NOT NULL,
    until timestamptz NOT NULL,
    at timestamptz NOT NULL DEFAULT statement_timestamp(),
    PRIMARY KEY (account, until)
);

CREATE TABLE wallet.refunded_matches (
    match_id uuid PRIMARY KEY,
    transfer_id bigint NOT NULL UNIQUE,
    at timestamptz NOT NULL DEFAULT statement_timestamp(),
    coins bigint NOT NULL,
    given_by text NOT NULL,
    reason text NOT NULL
);
CREATE INDEX refunded_matches_by_giver ON wallet.refunded_matches (given_by, at);

CREATE VIEW wallet.self_exclusions AS
    SELECT account, at, nullif(until, '9999-01-01Z') AS until FROM wallet.exclusions;

CREATE VIEW wallet.match_refunds AS
    SELECT r.match_id, transfer_id, account, amount, e.at, given_by, reason
    FROM wallet.refunded_matches r JOIN wallet.entries e USING (transfer_id)
    WHERE account <> 'house';

GRANT SELECT, INSERT ON wallet.exclusions, wallet.refunded_matches TO cardclash_wallet;
GRANT SELECT ON wallet.self_exclusions, wallet.match_refunds TO cardclash_auditor;
"""


def upgrade() -> None:
    op.execute(_SCHEMA)
