"""Keeps those who are already suspended off the leaderboards."""

from alembic import op

revision = "0013"
down_revision = "0012"
compatible_with = "0001"

# Apart from the triggers' migration, whose lock would hold up sign-ups while this reads every
# account. A row that the trigger has written since is newer.
_HIDE = """
INSERT INTO gateway.board_visibility
SELECT id, true, extract(epoch FROM now()) * 1e6, false FROM gateway.accounts
WHERE suspended_at IS NOT NULL
ON CONFLICT (player_id) DO NOTHING
"""


def upgrade() -> None:
    op.execute(_HIDE)
