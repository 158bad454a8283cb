"""Finds out whether the database can take this service's writes. That it answers is not enough."""

import math
import time
from collections import defaultdict

import psycopg
from psycopg.errors import ConfigurationLimitExceeded, InsufficientPrivilege
from sqlalchemy import select, text, true

from cardclash_runtime.database.connections import Database
from cardclash_runtime.database.failures import NO_STANDBY, is_disk_full, lacks_standby
from cardclash_runtime.database.statements import Precompiled
from cardclash_runtime.errors import UnavailableError, cause_of
from cardclash_runtime.service.health import POLL_S, Health

_PING_TIMEOUT_S = 2 * POLL_S
# The spill may go to another disk than the tables', so it proves nothing while writes still fail.
_DISK_QUIET_S = 3
# Longer than the wait before an event or a sweep is tried again.
_GRANTS_QUIET_S = 15
# About 140 kB, and 2 MB. It takes more to end the outage, so a few freed pages do not.
_ROWS_TO_STAY_UP, _ROWS_TO_COME_BACK = 10_000, 150_000

_PING = Precompiled(select(true()))
# An update can fit into a page of a full disk, and an insert would leave rows behind. A result
# that outgrows its memory is written to a new file, needs no grant, and leaves nothing.
_LITTLE_MEMORY = text("SET LOCAL work_mem = '64kB'")
_SPILL = text("SELECT count(*) FROM generate_series(1, CAST(:rows AS integer))")
# Such a commit has no timeout, and goes on waiting after its client has given up.
_WAITING_COMMITS = text("""
    SELECT count(*) FROM pg_stat_activity
    WHERE usename = current_user AND wait_event = 'SyncRep'
        AND query_start < now() - interval '1 s'""")
_GRANTS = text("""
    SELECT format('%I.%I', nspname, relname) AS target, privilege, current_user AS role,
        has_table_privilege(c.oid, privilege) AS held
    FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace,
        unnest(ARRAY['SELECT', 'INSERT', 'UPDATE', 'DELETE']) privilege
    WHERE nspname = :schema AND relkind IN ('r', 'p', 'v')
    UNION ALL
    SELECT format('SCHEMA %I', nspname), 'USAGE', current_user, has_schema_privilege(oid, 'USAGE')
    FROM pg_namespace WHERE nspname = :schema
    ORDER BY 1, 2""")


class DatabaseChecks:
    """Tell `note` each statement's failure. Run `ping` and `inspect` every POLL_S."""

    def __init__(self, db: Database, schema: str, health: Health, thorough_every_s: float) -> None:
        self._db = db
        self._schema = schema
        self._health = health
        self._thorough_every_s = thorough_every_s
        self._thorough_at_s = self._full_at_s = self._denied_at_s = -math.inf
        self._denial = ""
        # What the role could do at the start. A migration only adds to that.
        self._granted: set[tuple[str, str]] | None = None
        self._is_missing_grants = False
        health.expect("database")
        health.expect("disk")
        health.expect("standby")
        health.expect("grants")

    def note(self, error: psycopg.Error) -> None:
        if is_disk_full(error):
            self._full_at_s = time.monotonic()
            self._health.report("disk", str(error))
        elif lacks_standby(error):
            self._health.report("standby", NO_STANDBY)
        elif isinstance(error, InsufficientPrivilege):
            self._denied_at_s, self._denial = time.monotonic(), str(error)

    async def ping(self) -> None:
        try:
            async with self._db.connection(_PING_TIMEOUT_S) as sql:
                await sql.execute(_PING)
        except UnavailableError as error:
            if lacks_standby(error.__cause__):
                self._health.report("database", "")
            # Commits that wait for a standby take up the pool.
            elif self._health.is_up("standby") or not isinstance(error.__cause__, TimeoutError):
                self._health.report("database", cause_of(error))
        else:
            self._health.report("database", "")

    async def inspect(self) -> None:
        waiting = await self._db.value(_WAITING_COMMITS)
        self._health.report("standby", f"{waiting} commits are not confirmed" if waiting else "")
        now_s = time.monotonic()
        if is_due := now_s - self._thorough_at_s >= self._thorough_every_s:
            self._thorough_at_s = now_s
        if is_due or self._denial or not self._health.is_up("grants"):
            await self._check_grants()
        if is_due or not self._health.is_up("disk"):
            await self._check_disk()

    async def _check_disk(self) -> None:
        rows = _ROWS_TO_STAY_UP if self._health.is_up("disk") else _ROWS_TO_COME_BACK
        try:
            async with self._db.transaction() as sql:
                await sql.execute(_LITTLE_MEMORY)
                await sql.execute(_SPILL, rows=rows)
        except UnavailableError as error:
            # With a low `temp_file_limit`, only the service's own writes can tell.
            if not isinstance(error.__cause__, ConfigurationLimitExceeded):
                raise
        if time.monotonic() - self._full_at_s >= _DISK_QUIET_S:
            self._health.report("disk", "")

    async def _check_grants(self) -> None:
        """The cause is the SQL that puts it right, if that is known."""
        rows = await self._db.fetch(_GRANTS, schema=self._schema)
        if self._granted is None:
            self._granted = {(row.target, row.privilege) for row in rows if row.held}
        missing = defaultdict(list)
        for row in rows:
            if not row.held and (row.target, row.privilege) in self._granted:
                missing[f"ON {row.target} TO {row.role}"].append(row.privilege)
        is_mended = self._is_missing_grants and not missing
        self._is_missing_grants = bool(missing)
        if is_mended or time.monotonic() - self._denied_at_s >= _GRANTS_QUIET_S:
            self._denial = ""
        repair = " ".join(f"GRANT {', '.join(lost)} {to};" for to, lost in missing.items())
        self._health.report("grants", repair or self._denial)
