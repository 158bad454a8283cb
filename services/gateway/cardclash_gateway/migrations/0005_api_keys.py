"""API keys."""

from alembic import op

revision = "0005"
down_revision = "0004"
compatible_with = "0001"

_SCHEMA = """
CREATE TABLE gateway.api_keys (
    id uuid PRIMARY KEY,
    name text NOT NULL,
    digest bytea NOT NULL UNIQUE,
    scopes text[] NOT NULL,
    daily_coins bigint NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now(),
    expires_at timestamptz NOT NULL,
    revoked_at timestamptz
);
CREATE UNIQUE INDEX api_keys_by_name ON gateway.api_keys (name) WHERE revoked_at IS NULL;

GRANT SELECT, INSERT, UPDATE ON gateway.api_keys TO cardclash_gateway;
"""


def upgrade() -> None:
    op.execute(_SCHEMA)
