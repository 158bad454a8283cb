"""The sealed log of endings."""

from alembic import op

from cardclash_runtime.schema import sealing_tables_v1

revision = "0005"
down_revision = "0004"
compatible_with = "0001"


def upgrade() -> None:
    op.execute(sealing_tables_v1("match", "endings", "match_id"))
