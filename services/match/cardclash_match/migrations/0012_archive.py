"""The archive's segments, how far folding and archiving have got, and the role that does both."""

from alembic import op

revision = "0012"
down_revision = "0011"
compatible_with = "0001"

_SCHEMA = """
CREATE TABLE match.segments (
    digest bytea PRIMARY KEY,
    written_at timestamptz NOT NULL DEFAULT now(),
    matches integer NOT NULL,
    bytes integer NOT NULL
);
CREATE INDEX segments_by_time ON match.segments (written_at);

CREATE TABLE match.archive_state (
    folded_to bigint NOT NULL,
    archived_to bigint NOT NULL
);
INSERT INTO match.archive_state VALUES (0, 0);

GRANT SELECT ON match.segments, match.archive_state TO cardclash_match;
GRANT USAGE ON SCHEMA match TO cardclash_archiver;
GRANT SELECT ON match.endings, match.seal_leaves TO cardclash_archiver;
GRANT SELECT, INSERT ON match.segments TO cardclash_archiver;
GRANT SELECT, UPDATE ON match.archive_state TO cardclash_archiver;

-- Not the table: a live match's rows hold its secrets.
CREATE VIEW match.finished_log WITH (security_barrier) AS
    SELECT match_id, seq, head, events FROM match.log
    WHERE (SELECT true FROM match.endings WHERE endings.match_id = log.match_id)
    WITH CHECK OPTION;
GRANT SELECT, INSERT, DELETE ON match.finished_log TO cardclash_archiver;
"""


def upgrade() -> None:
    op.execute(_SCHEMA)
