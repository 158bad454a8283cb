"""Queues those who have already played, for the leaderboards."""

from alembic import op

revision = "0011"
down_revision = "0010"
compatible_with = "0001"


def upgrade() -> None:
    # Apart from the triggers' migration, whose lock would hold up endings meanwhile.
    op.execute("INSERT INTO match.unranked (player_id) SELECT player_id FROM match.standings")
