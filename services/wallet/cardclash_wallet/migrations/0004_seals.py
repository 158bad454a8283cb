"""The sealed log of transfers."""

from alembic import op

from cardclash_runtime.schema import sealing_tables_v1

revision = "0004"
down_revision = "0003"
compatible_with = "0002"


def upgrade() -> None:
    op.execute(sealing_tables_v1("wallet", "entries", "transfer_id"))
