"""Operators' orders to void a match, and the live matches whose logs cannot be read."""

from alembic import op

revision = "0007"
down_revision = "0006"
compatible_with = "0001"

_SCHEMA = """
CREATE TABLE match.void_orders (
    match_id uuid PRIMARY KEY,
    pairing bytea NOT NULL
);
GRANT SELECT, INSERT ON match.void_orders TO cardclash_match;
ALTER TABLE match.live ADD COLUMN unreadable_since timestamptz;
"""


def upgrade() -> None:
    op.execute(_SCHEMA)
