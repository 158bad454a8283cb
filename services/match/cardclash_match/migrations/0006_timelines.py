"""On which of PostgreSQL's timelines a worker last wrote. A promotion begins a new one."""

from alembic import op

revision = "0006"
down_revision = "0005"
compatible_with = "0001"

_SCHEMA = """
CREATE FUNCTION match.timeline() RETURNS text STABLE LANGUAGE plpgsql AS $$
BEGIN
    RETURN left(pg_walfile_name(pg_current_wal_lsn()), 8);
EXCEPTION WHEN OTHERS THEN
    -- A server that will not tell: there, every restart has to count as a fail-over.
    RETURN extract(epoch FROM pg_postmaster_start_time())::text;
END $$;
ALTER TABLE match.workers ADD COLUMN timeline text DEFAULT match.timeline();
ALTER TABLE match.live ADD COLUMN timeline text DEFAULT match.timeline();
"""


def upgrade() -> None:
    op.execute(_SCHEMA)
