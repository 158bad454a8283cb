"""Each worker's load, and a way to its matches that passes no other's."""

from alembic import op

from cardclash_runtime.database.migrating import create_index_concurrently

revision = "0013"
down_revision = "0012"
compatible_with = "0001"


def upgrade() -> None:
    create_index_concurrently("live_by_worker", "match.live", "(worker_id)")
    op.execute("ALTER TABLE match.workers ADD load smallint")
