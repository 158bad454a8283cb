"""The ledger, its pots, and the auditors' view."""

from alembic import op

from cardclash_runtime.schema import messaging_tables_v1

revision = "0001"
down_revision = None

_SCHEMA = """
-- Running totals for players and the house. The entries are the record.
CREATE TABLE wallet.accounts (
    account text COLLATE "C" PRIMARY KEY,
    balance bigint NOT NULL DEFAULT 0 CHECK (balance >= 0),
    in_pots bigint NOT NULL DEFAULT 0 CHECK (in_pots >= 0),
    -- The day that the next three columns speak of.
    day date NOT NULL DEFAULT current_date,
    lost bigint NOT NULL DEFAULT 0,
    won_from_house bigint NOT NULL DEFAULT 0,
    loss_limit bigint,
    later_loss_limit bigint,
    top_up_from date NOT NULL DEFAULT current_date
) WITH (fillfactor = 70);

CREATE SEQUENCE wallet.transfer_ids;

CREATE TABLE wallet.entries (
    transfer_id bigint NOT NULL,
    amount bigint NOT NULL CHECK (amount <> 0),
    balance bigint,  -- afterwards; null for the mint and for pots
    at timestamptz NOT NULL DEFAULT statement_timestamp(),
    match_id uuid,
    kind text NOT NULL CHECK (kind IN ('grant', 'adjustment', 'fee', 'payout', 'refund')),
    account text COLLATE "C" NOT NULL
);
CREATE INDEX entries_by_transfer ON wallet.entries (transfer_id);
CREATE INDEX entries_by_match ON wallet.entries (match_id) WHERE match_id IS NOT NULL;
CREATE INDEX entries_by_account ON wallet.entries (account, transfer_id) WHERE balance IS NOT NULL;

CREATE FUNCTION wallet.refuse_imbalance() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF EXISTS (SELECT FROM added GROUP BY transfer_id HAVING sum(amount) <> 0) THEN
        RAISE check_violation USING MESSAGE = 'the entries of a transfer must sum to zero';
    END IF;
    RETURN NULL;
END $$;
CREATE TRIGGER balanced AFTER INSERT ON wallet.entries REFERENCING NEW TABLE AS added
    FOR EACH STATEMENT EXECUTE FUNCTION wallet.refuse_imbalance();

-- Grants and adjustments, each under a key that is kept for ever.
CREATE TABLE wallet.credits (
    key text PRIMARY KEY,
    transfer_id bigint NOT NULL UNIQUE,
    account text COLLATE "C" NOT NULL,
    amount bigint NOT NULL,
    note text NOT NULL
);

-- The wallet's first answer to a match id, which is permanent.
CREATE TABLE wallet.pots (
    match_id uuid PRIMARY KEY,
    at timestamptz NOT NULL DEFAULT statement_timestamp(),
    fee bigint NOT NULL CHECK (fee > 0),
    payers text[] NOT NULL,  -- by seat
    refusal bytea  -- a PotRefused, if the pot was not opened
);

-- Payout and refund share this key.
CREATE TABLE wallet.settlements (
    match_id uuid PRIMARY KEY REFERENCES wallet.pots,
    at timestamptz NOT NULL DEFAULT statement_timestamp(),
    head bytea NOT NULL,
    shares bigint[] NOT NULL  -- what each of the payers got
);

CREATE TABLE wallet.open_pots (
    match_id uuid PRIMARY KEY,
    at timestamptz NOT NULL DEFAULT statement_timestamp(),
    coins bigint NOT NULL,
    pairing bytea NOT NULL
);

CREATE VIEW wallet.ledger AS
    SELECT transfer_id, kind, match_id, account, amount, at FROM wallet.entries;

GRANT SELECT, INSERT ON wallet.entries, wallet.credits, wallet.pots, wallet.settlements
    TO cardclash_wallet;
GRANT SELECT, INSERT, UPDATE ON wallet.accounts TO cardclash_wallet;
GRANT SELECT, INSERT, DELETE ON wallet.open_pots TO cardclash_wallet;
GRANT USAGE ON SEQUENCE wallet.transfer_ids TO cardclash_wallet;
GRANT USAGE ON SCHEMA wallet TO cardclash_auditor;
GRANT SELECT ON wallet.ledger TO cardclash_auditor;
"""


def upgrade() -> None:
    op.execute(_SCHEMA + messaging_tables_v1("wallet"))
