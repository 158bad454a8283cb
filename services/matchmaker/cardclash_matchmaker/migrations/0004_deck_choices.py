"""The deck that each player has chosen."""

from alembic import op

revision = "0004"
down_revision = "0003"
compatible_with = "0001"

_SCHEMA = """
CREATE TABLE matchmaker.deck_choices (
    player_id uuid PRIMARY KEY,
    deck_id text NOT NULL
);
GRANT SELECT, INSERT, UPDATE, DELETE ON matchmaker.deck_choices TO cardclash_matchmaker;
"""


def upgrade() -> None:
    op.execute(_SCHEMA)
