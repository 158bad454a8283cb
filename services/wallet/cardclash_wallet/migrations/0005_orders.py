"""A portal's orders, what each API key has moved in a day, and the auditors' view of orders."""

from alembic import op

revision = "0005"
down_revision = "0004"
compatible_with = "0002"

_SCHEMA = """
CREATE TABLE wallet.filled_orders (
    order_id text PRIMARY KEY,
    transfer_id bigint NOT NULL UNIQUE,
    placed_by text NOT NULL
);

CREATE TABLE wallet.key_days (
    key_id uuid NOT NULL,
    day date NOT NULL DEFAULT current_date,
    kind text NOT NULL,
    coins bigint NOT NULL,
    PRIMARY KEY (key_id, day, kind)
) WITH (fillfactor = 50);

CREATE VIEW wallet.orders AS
    SELECT order_id, transfer_id,
        CASE WHEN amount > 0 THEN 'purchase' ELSE 'withdrawal' END AS kind,
        account, amount, at, placed_by
    FROM wallet.filled_orders JOIN wallet.entries USING (transfer_id) WHERE account <> 'mint';

GRANT SELECT, INSERT ON wallet.filled_orders TO cardclash_wallet;
GRANT SELECT, INSERT, UPDATE ON wallet.key_days TO cardclash_wallet;
GRANT SELECT ON wallet.orders TO cardclash_auditor;
"""


def upgrade() -> None:
    op.execute(_SCHEMA)
