"""The endings that history and standings have yet to take in."""

from alembic import op

revision = "0002"
down_revision = "0001"
compatible_with = "0001"

# It starts empty, and stays right beside the code of revision 0001, which writes history and
# standings in the ending's own commit.
_SCHEMA = """
CREATE TABLE match.unrecorded (
    match_id uuid PRIMARY KEY,
    since timestamptz NOT NULL DEFAULT now()
);
GRANT SELECT, INSERT, DELETE ON match.unrecorded TO cardclash_match;
"""


def upgrade() -> None:
    op.execute(_SCHEMA)
