"""The fees that an operator has set."""

from alembic import op

revision = "0005"
down_revision = "0004"
compatible_with = "0001"

_SCHEMA = """
CREATE TABLE matchmaker.fee_offer (
    only_row boolean PRIMARY KEY DEFAULT true CONSTRAINT fee_offer_has_one_row CHECK (only_row),
    fees bigint[] NOT NULL
);
GRANT SELECT, INSERT, UPDATE, DELETE ON matchmaker.fee_offer TO cardclash_matchmaker;
"""


def upgrade() -> None:
    op.execute(_SCHEMA)
