"""Ratings. They start empty, and are derived from the sealed log's first leaf on."""

from alembic import op

revision = "0008"
down_revision = "0007"
compatible_with = "0001"

_SCHEMA = """
CREATE TABLE match.rating_changes (
    position bigint NOT NULL,
    player_id uuid NOT NULL,
    match_id uuid NOT NULL,
    ended_at_ms bigint NOT NULL,
    mean bigint NOT NULL,
    deviation bigint NOT NULL,
    rating integer NOT NULL,
    change integer NOT NULL,
    matches integer NOT NULL,
    mode smallint NOT NULL,
    provisional boolean NOT NULL,
    PRIMARY KEY (position, player_id)
);
CREATE INDEX rating_changes_by_player ON match.rating_changes (player_id, mode, position);

CREATE TABLE match.ratings (
    player_id uuid NOT NULL,
    mode smallint NOT NULL,
    provisional boolean NOT NULL,
    rating integer NOT NULL,
    ended_at_ms bigint NOT NULL,
    matches integer NOT NULL,
    PRIMARY KEY (player_id, mode)
);

CREATE TABLE match.rating_cursor (
    only_row boolean PRIMARY KEY DEFAULT true,
    position bigint NOT NULL,
    CONSTRAINT rating_cursor_has_one_row CHECK (only_row)
);

GRANT SELECT, INSERT, DELETE ON match.rating_changes TO cardclash_match;
GRANT SELECT, INSERT, UPDATE, DELETE ON match.ratings TO cardclash_match;
GRANT SELECT, INSERT, UPDATE ON match.rating_cursor TO cardclash_match;
"""


def upgrade() -> None:
    op.execute(_SCHEMA)
