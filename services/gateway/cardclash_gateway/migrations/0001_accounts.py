"""Accounts and log-ins."""

from alembic import op

revision = "0001"
down_revision = None

_SCHEMA = """
CREATE TABLE gateway.accounts (
    id uuid PRIMARY KEY,
    name text NOT NULL,
    username text,
    username_key text UNIQUE,  -- case folded
    password_hash text,
    role text NOT NULL DEFAULT 'player'
        CHECK (role IN ('player', 'support', 'auditor', 'operator')),
    created_at timestamptz NOT NULL DEFAULT now(),
    suspended_at timestamptz,
    erased_at timestamptz,
    -- For a day, lets a guest's retried sign-in find this account.
    sign_in_key bytea UNIQUE,
    -- Whether it is owed the welcome grant. Null once the wallet has opened its account, so this
    -- column is the gateway's outbox.
    welcome boolean
);
CREATE INDEX accounts_awaiting_wallet ON gateway.accounts (id) WHERE welcome IS NOT NULL;
-- Not IS NOT NULL: after a quiet day the planner would look up each key by reading all of this.
CREATE INDEX accounts_with_sign_in_key ON gateway.accounts (created_at)
    WHERE length(sign_in_key) > 0;

CREATE TABLE gateway.sessions (
    id uuid PRIMARY KEY,
    account_id uuid NOT NULL REFERENCES gateway.accounts,
    refresh_digest bytea NOT NULL UNIQUE,
    expires_at timestamptz NOT NULL,
    revoked_at timestamptz
);
CREATE INDEX sessions_by_account ON gateway.sessions (account_id);
CREATE INDEX sessions_by_expiry ON gateway.sessions (expires_at);
CREATE INDEX sessions_revoked ON gateway.sessions (revoked_at) WHERE revoked_at IS NOT NULL;

CREATE TABLE gateway.welcomes (
    day date NOT NULL DEFAULT current_date,
    address text NOT NULL,
    accounts integer NOT NULL DEFAULT 1,
    PRIMARY KEY (day, address)
);

-- Every call that staff make to the Admin API, written before it is carried out.
CREATE TABLE gateway.admin_calls (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    at timestamptz NOT NULL DEFAULT now(),
    changes boolean NOT NULL,
    caller text NOT NULL,
    role text NOT NULL,
    method text NOT NULL,
    request text NOT NULL
);
CREATE TABLE gateway.admin_outcomes (id bigint PRIMARY KEY, outcome text NOT NULL);

GRANT SELECT, INSERT ON gateway.admin_calls, gateway.admin_outcomes TO cardclash_gateway;
GRANT SELECT, INSERT, UPDATE ON gateway.accounts TO cardclash_gateway;
GRANT SELECT, INSERT, UPDATE, DELETE ON gateway.sessions, gateway.welcomes TO cardclash_gateway;
"""


def upgrade() -> None:
    op.execute(_SCHEMA)
