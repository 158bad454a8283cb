"""One account for each user of the provider or the portal."""

from cardclash_runtime.database.migrating import create_index_concurrently

revision = "0007"
down_revision = "0006"
compatible_with = "0001"


def upgrade() -> None:
    create_index_concurrently(
        "accounts_by_link",
        "gateway.accounts",
        "(subject, issuer) WHERE subject IS NOT NULL",
        unique=True,
    )
