"""The names of the people in live matches, which the logs do not hold."""

from alembic import op

revision = "0003"
down_revision = "0002"
compatible_with = "0001"


def upgrade() -> None:
    op.execute("ALTER TABLE match.live ADD COLUMN name text NOT NULL DEFAULT ''")
