"""Players' reports of each other."""

from alembic import op

revision = "0011"
down_revision = "0010"
compatible_with = "0001"

# A trigger, since earlier versions go on erasing accounts. A note may name either player.
_SCHEMA = """
CREATE TABLE gateway.player_reports (
    id uuid PRIMARY KEY,
    at timestamptz NOT NULL DEFAULT now(),
    match_id uuid NOT NULL,
    reporter_id uuid NOT NULL,
    reported_id uuid NOT NULL,
    cause text NOT NULL,
    note text NOT NULL,
    outcome text,
    closed_at timestamptz,
    closed_by text,
    reason text
);
CREATE UNIQUE INDEX reports_by_reporter
ON gateway.player_reports (reporter_id, match_id, reported_id);
CREATE INDEX reports_by_reported ON gateway.player_reports (reported_id);
CREATE INDEX open_reports ON gateway.player_reports (id) WHERE outcome IS NULL;

GRANT SELECT, INSERT, UPDATE (note, outcome, closed_at, closed_by, reason)
ON gateway.player_reports TO cardclash_gateway;

CREATE FUNCTION gateway.forget_report_notes() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    UPDATE gateway.player_reports SET note = '' WHERE NEW.id IN (reporter_id, reported_id);
    RETURN NEW;
END $$;

CREATE TRIGGER erasure_forgets_report_notes AFTER UPDATE OF erased_at ON gateway.accounts
FOR EACH ROW WHEN (NEW.erased_at IS NOT NULL) EXECUTE FUNCTION gateway.forget_report_notes();
"""


def upgrade() -> None:
    op.execute(_SCHEMA)
