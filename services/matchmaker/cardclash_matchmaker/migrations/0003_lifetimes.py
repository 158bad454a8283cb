"""How often each invitation has been sent, and who can be asked for no rematch."""

from alembic import op

revision = "0003"
down_revision = "0002"
compatible_with = "0001"

# now() is evaluated once, so no row is rewritten.
_SCHEMA = """
ALTER TABLE matchmaker.invitations
    ADD COLUMN times integer NOT NULL DEFAULT 1,
    ADD COLUMN sent_at timestamptz NOT NULL DEFAULT now();
CREATE TABLE matchmaker.rematch_bars (
    player_id uuid PRIMARY KEY,
    before_match_id uuid NOT NULL
);
GRANT SELECT, INSERT, UPDATE, DELETE ON matchmaker.rematch_bars TO cardclash_matchmaker;
"""


def upgrade() -> None:
    op.execute(_SCHEMA)
