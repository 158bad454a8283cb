"""Tournaments' pools, their two kinds of transfer, and the auditors' views of them."""

from alembic import op

revision = "0007"
down_revision = "0006"
compatible_with = "0002"

_SCHEMA = """
-- NOT VALID spares a scan of the whole ledger, whose rows have met the stricter check.
ALTER TABLE wallet.entries DROP CONSTRAINT entries_kind_check, ADD CONSTRAINT entries_kind_check
    CHECK (kind IN ('grant', 'adjustment', 'fee', 'payout', 'refund', 'entry', 'prize')) NOT VALID;

CREATE TABLE wallet.pools (
    pool_id uuid PRIMARY KEY,
    at timestamptz NOT NULL DEFAULT statement_timestamp(),
    fee bigint NOT NULL CHECK (fee >= 0),
    house_coins bigint NOT NULL CHECK (house_coins >= 0),
    refusal text,
    cause text
);

CREATE TABLE wallet.pool_entries (
    entry_id uuid PRIMARY KEY,
    at timestamptz NOT NULL DEFAULT statement_timestamp(),
    pool_id uuid NOT NULL REFERENCES wallet.pools,
    account text COLLATE "C" NOT NULL,
    refusal text,
    cause text
);
CREATE INDEX pool_entries_by_account ON wallet.pool_entries (account);

CREATE TABLE wallet.pool_closes (
    pool_id uuid PRIMARY KEY REFERENCES wallet.pools,
    at timestamptz NOT NULL DEFAULT statement_timestamp(),
    head bytea NOT NULL,
    entrants text[] NOT NULL,
    prizes bigint[] NOT NULL
);

CREATE TABLE wallet.pool_transfers (
    transfer_id bigint PRIMARY KEY,
    pool_id uuid NOT NULL REFERENCES wallet.pools,
    head bytea
);
CREATE INDEX pool_transfers_by_pool ON wallet.pool_transfers (pool_id);

CREATE TABLE wallet.open_pools (
    pool_id uuid PRIMARY KEY REFERENCES wallet.pools,
    at timestamptz NOT NULL DEFAULT statement_timestamp()
);

CREATE TABLE wallet.held_entries (
    pool_id uuid NOT NULL,
    account text COLLATE "C" NOT NULL,
    entry_id uuid NOT NULL UNIQUE REFERENCES wallet.pool_entries,
    PRIMARY KEY (pool_id, account)
);

CREATE VIEW wallet.pool_ledger AS
    SELECT pool_id AS tournament_id, transfer_id, kind, account, amount, at, head
    FROM wallet.pool_transfers JOIN wallet.entries USING (transfer_id);

CREATE VIEW wallet.tournament_pools AS
    SELECT pool_id AS tournament_id, fee, house_coins, p.at AS opened_at, c.at AS closed_at,
        CASE WHEN c.at IS NULL THEN 'open' WHEN entrants = '{}' THEN 'refunded' ELSE 'paid' END
            AS state,
        nullif(head, '') AS head
    FROM wallet.pools p LEFT JOIN wallet.pool_closes c USING (pool_id) WHERE refusal IS NULL;

GRANT SELECT, INSERT
    ON wallet.pools, wallet.pool_entries, wallet.pool_closes, wallet.pool_transfers
    TO cardclash_wallet;
GRANT SELECT, INSERT, DELETE ON wallet.open_pools, wallet.held_entries TO cardclash_wallet;
GRANT SELECT ON wallet.pool_ledger, wallet.tournament_pools TO cardclash_auditor;
"""


def upgrade() -> None:
    # Accounts before entries, the order in which the running wallets lock them.
    op.execute(
        "ALTER TABLE wallet.accounts "
        "ADD COLUMN in_pools bigint NOT NULL DEFAULT 0, "
        "ADD CONSTRAINT accounts_in_pools_check CHECK (in_pools >= 0) NOT VALID"
    )
    op.execute(_SCHEMA)
