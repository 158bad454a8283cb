"""Leaderboards, and the triggers that say whose scores are out of date."""

from alembic import op

revision = "0010"
down_revision = "0009"
compatible_with = "0001"

# Triggers, since a 0.1.0 replica goes on writing standings.
_SCHEMA = """
CREATE TABLE match.board_scores (
    player_id uuid NOT NULL,
    until_ms bigint NOT NULL,
    score bigint NOT NULL,
    board text NOT NULL,
    PRIMARY KEY (until_ms, board, score, player_id)
);
CREATE INDEX board_scores_by_player ON match.board_scores (player_id);

CREATE TABLE match.board_counts (
    until_ms bigint NOT NULL,
    board text NOT NULL,
    width integer NOT NULL,
    bucket bigint NOT NULL,
    players integer NOT NULL,
    PRIMARY KEY (until_ms, board, width, bucket)
) WITH (fillfactor = 50);

CREATE TABLE match.board_visibility (
    player_id uuid PRIMARY KEY,
    hidden boolean NOT NULL,
    version bigint NOT NULL
);

CREATE TABLE match.unranked (
    player_id uuid NOT NULL,
    since timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX unranked_by_player ON match.unranked (player_id);

GRANT SELECT, INSERT, DELETE ON match.board_scores, match.unranked TO cardclash_match;
GRANT SELECT, INSERT, UPDATE, DELETE ON match.board_counts TO cardclash_match;
GRANT SELECT, INSERT, UPDATE ON match.board_visibility TO cardclash_match;

CREATE FUNCTION match.rank_again() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO match.unranked (player_id) VALUES (coalesce(NEW.player_id, OLD.player_id));
    RETURN NULL;
END $$;
"""
_TRIGGER = """
CREATE TRIGGER rank_again AFTER INSERT OR UPDATE OR DELETE ON match.{}
FOR EACH ROW EXECUTE FUNCTION match.rank_again();
"""


def upgrade() -> None:
    op.execute(
        _SCHEMA + "".join(map(_TRIGGER.format, ("board_visibility", "ratings", "standings")))
    )
