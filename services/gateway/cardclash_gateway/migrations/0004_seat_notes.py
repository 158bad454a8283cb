"""Notes of refused picks and closed streams."""

from alembic import op

revision = "0004"
down_revision = "0003"
compatible_with = "0001"

_SCHEMA = """
CREATE TABLE gateway.seat_notes (
    match_id uuid NOT NULL,
    player_id uuid NOT NULL,
    reason text NOT NULL,
    occasion bigint NOT NULL,
    at_ms bigint NOT NULL,
    command bytea NOT NULL,
    PRIMARY KEY (match_id, player_id, reason, occasion)
);

GRANT SELECT, INSERT ON gateway.seat_notes TO cardclash_gateway;
"""


def upgrade() -> None:
    op.execute(_SCHEMA)
