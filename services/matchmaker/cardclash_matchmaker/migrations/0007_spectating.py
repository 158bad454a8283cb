"""The players who have turned spectating off."""

from alembic import op

revision = "0007"
down_revision = "0006"
compatible_with = "0001"

_SCHEMA = """
CREATE TABLE matchmaker.spectating_off (player_id uuid PRIMARY KEY);
GRANT SELECT, INSERT, DELETE ON matchmaker.spectating_off TO cardclash_matchmaker;
"""


def upgrade() -> None:
    op.execute(_SCHEMA)
