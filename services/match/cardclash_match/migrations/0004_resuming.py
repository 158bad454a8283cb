"""What a worker needs to carry on with another's matches."""

from alembic import op

revision = "0004"
down_revision = "0003"
compatible_with = "0001"

_SCHEMA = """
ALTER TABLE match.workers ADD COLUMN resumes boolean NOT NULL DEFAULT false;
ALTER TABLE match.live ADD COLUMN hosted_at timestamptz DEFAULT now();
"""


def upgrade() -> None:
    op.execute(_SCHEMA)
