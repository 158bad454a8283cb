"""Webhooks, and how far each has got."""

from alembic import op

revision = "0008"
down_revision = "0007"
compatible_with = "0001"

_SCHEMA = """
CREATE TABLE gateway.webhooks (
    id uuid PRIMARY KEY,
    name text NOT NULL UNIQUE,
    url text NOT NULL,
    batch integer NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now(),
    secret bytea NOT NULL,
    request_id text NOT NULL,
    old_secret bytea,
    old_secret_until timestamptz,
    sender uuid,
    leased_at timestamptz
);

CREATE TABLE gateway.webhook_cursors (
    webhook_id uuid NOT NULL REFERENCES gateway.webhooks ON DELETE CASCADE,
    log text NOT NULL,
    follower uuid,
    cursor text NOT NULL,
    behind bigint NOT NULL,
    waiting_since_ms bigint NOT NULL,
    failures integer NOT NULL,
    error text NOT NULL,
    delivered_at_ms bigint NOT NULL,
    PRIMARY KEY (webhook_id, log)
);

GRANT SELECT, INSERT, UPDATE, DELETE ON gateway.webhooks TO cardclash_gateway;
GRANT SELECT, INSERT, UPDATE ON gateway.webhook_cursors TO cardclash_gateway;
"""


def upgrade() -> None:
    op.execute(_SCHEMA)
