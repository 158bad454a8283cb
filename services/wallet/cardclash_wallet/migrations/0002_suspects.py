"""The transfers and accounts that the ledger check has to look at, or has found wrong."""

from alembic import op

revision = "0002"
down_revision = "0001"

_SCHEMA = """
CREATE TABLE wallet.suspects (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    transfer_id bigint,
    account text COLLATE "C",
    CHECK ((transfer_id IS NULL) <> (account IS NULL))
);

CREATE FUNCTION wallet.suspect_entry() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    -- A missing entry shows in its account's next one, or else in the balance.
    INSERT INTO wallet.suspects (transfer_id, account)
    SELECT DISTINCT s.* FROM (
        VALUES (OLD.transfer_id, OLD.account), (NEW.transfer_id, NEW.account)
    ) e (transfer_id, account), LATERAL (
        VALUES (e.transfer_id, NULL), (NULL, e.account), ((
            SELECT min(transfer_id) FROM wallet.entries
            WHERE account = e.account AND balance IS NOT NULL AND transfer_id > e.transfer_id
        ), NULL)
    ) s (transfer_id, account)
    WHERE s.transfer_id IS NOT NULL OR s.account IS NOT NULL;
    RETURN NULL;
END $$;

CREATE FUNCTION wallet.suspect_account() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO wallet.suspects (account)
    SELECT DISTINCT name FROM unnest(ARRAY[OLD.account, NEW.account]) name WHERE name IS NOT NULL;
    RETURN NULL;
END $$;

-- The wallet's own writes queue no trigger. ALWAYS holds under session_replication_role too.
CREATE TRIGGER by_hand AFTER INSERT OR UPDATE OR DELETE ON wallet.entries FOR EACH ROW
    WHEN (current_user <> 'cardclash_wallet') EXECUTE FUNCTION wallet.suspect_entry();
CREATE TRIGGER by_hand AFTER INSERT OR UPDATE OR DELETE ON wallet.accounts FOR EACH ROW
    WHEN (current_user <> 'cardclash_wallet') EXECUTE FUNCTION wallet.suspect_account();
ALTER TABLE wallet.entries ENABLE ALWAYS TRIGGER by_hand;
ALTER TABLE wallet.accounts ENABLE ALWAYS TRIGGER by_hand;

-- Where the check's lap of the whole ledger has got to, so that a restart does not begin it again.
CREATE TABLE wallet.lap (transfer_id bigint NOT NULL, account text COLLATE "C" NOT NULL);
INSERT INTO wallet.lap VALUES (-9223372036854775808, '');

GRANT SELECT, INSERT, DELETE ON wallet.suspects TO cardclash_wallet;
GRANT SELECT, UPDATE ON wallet.lap TO cardclash_wallet;
"""


def upgrade() -> None:
    op.execute(_SCHEMA)
