"""Staff who wrote a reason under 0.1.0 did not write it for the player, so those stay hidden."""

from alembic import op

revision = "0003"
down_revision = "0002"
compatible_with = "0002"


def upgrade() -> None:
    op.execute("ALTER TABLE wallet.credits ADD COLUMN note_is_shown boolean NOT NULL DEFAULT false")
