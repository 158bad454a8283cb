"""Each match's state, and when it is next checked on."""

from alembic import op

revision = "0002"
down_revision = "0001"
compatible_with = "0001"

# Constant defaults rewrite no rows, and hold for the rows that earlier versions go on inserting.
_SCHEMA = """
ALTER TABLE matchmaker.pairings
    ADD COLUMN state text NOT NULL DEFAULT 'paired',
    ADD COLUMN attempts integer NOT NULL DEFAULT 0,
    ADD COLUMN next_check_at timestamptz;
"""


def upgrade() -> None:
    op.execute(_SCHEMA)
