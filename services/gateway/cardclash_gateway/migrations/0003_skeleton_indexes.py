"""Finding the usernames that look like one, and the accounts whose skeletons are out of date."""

from cardclash_runtime.database.migrating import create_index_concurrently

revision = "0003"
down_revision = "0002"
compatible_with = "0001"


def upgrade() -> None:
    # Not unique: accounts that already look alike all stay.
    create_index_concurrently(
        "accounts_by_skeleton",
        "gateway.accounts",
        "USING gin (username_skeletons) WHERE username_skeletons IS NOT NULL",
    )
    create_index_concurrently(
        "accounts_with_stale_skeletons",
        "gateway.accounts",
        "(id) WHERE (username IS NULL) <> (username_skeletons IS NULL)",
    )
