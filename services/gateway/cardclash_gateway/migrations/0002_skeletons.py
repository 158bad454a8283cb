"""What each username looks like."""

from alembic import op

revision = "0002"
down_revision = "0001"
compatible_with = "0001"


def upgrade() -> None:
    # The gateways fill it in, since earlier versions go on adding and erasing accounts.
    op.execute("ALTER TABLE gateway.accounts ADD COLUMN username_skeletons text[]")
