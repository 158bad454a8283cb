"""The rating that a player had on joining the queue."""

from alembic import op

revision = "0009"
down_revision = "0008"
compatible_with = "0001"


def upgrade() -> None:
    op.execute("ALTER TABLE matchmaker.tickets ADD COLUMN rating integer")
