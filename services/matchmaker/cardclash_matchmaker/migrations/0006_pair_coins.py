"""The coins that have passed between two players in lobbies."""

from alembic import op

revision = "0006"
down_revision = "0005"
compatible_with = "0001"

_SCHEMA = """
CREATE TABLE matchmaker.pair_coins (
    day date NOT NULL,
    low_id uuid NOT NULL,
    high_id uuid NOT NULL,
    net bigint NOT NULL,
    PRIMARY KEY (day, low_id, high_id)
);
GRANT SELECT, INSERT, UPDATE, DELETE ON matchmaker.pair_coins TO cardclash_matchmaker;
"""


def upgrade() -> None:
    op.execute(_SCHEMA)
