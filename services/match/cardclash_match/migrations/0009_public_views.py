"""Which workers can show a match to spectators. Those of release 0.1.0 cannot."""

from alembic import op

revision = "0009"
down_revision = "0008"
compatible_with = "0001"


def upgrade() -> None:
    op.execute("ALTER TABLE match.workers ADD sends_public_views boolean NOT NULL DEFAULT false")
