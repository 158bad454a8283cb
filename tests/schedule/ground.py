"""Real PostgreSQL, with time and randomness put in the seed's hands, so that a seed replays."""

import functools
import random
from contextlib import ExitStack, asynccontextmanager, contextmanager
from types import SimpleNamespace
from unittest.mock import patch

from structlog.testing import capture_logs

from cardclash_matchmaker import catalog
from cardclash_runtime.bus.subjects import CONSUMES
from cardclash_runtime.database.connections import Database
from cardclash_runtime.database.schema import role_of
from tests.support.admin_sql import admin_sql

_START_S = 1_800_000_000

_OWN_CLOCK = """
    CREATE SCHEMA IF NOT EXISTS simulated;
    CREATE TABLE IF NOT EXISTS simulated.clock AS SELECT now() AS at;
    CREATE OR REPLACE FUNCTION simulated.now() RETURNS timestamptz STABLE
        LANGUAGE plpgsql AS 'BEGIN RETURN (SELECT at FROM simulated.clock); END';
    GRANT USAGE ON SCHEMA simulated TO PUBLIC;
    GRANT SELECT ON simulated.clock TO PUBLIC"""

_TIME_DEFAULTS = """
    SELECT table_schema || '.' || table_name, column_name FROM information_schema.columns
    WHERE column_default IN ('now()', 'statement_timestamp()')"""

_TABLES = """
    SELECT schemaname || '.' || tablename FROM pg_tables
    WHERE schemaname = ANY(%s::text[])"""

_load_card_set_once = functools.cache(catalog.load_card_set)


class Clock:
    """The services' wall clock, their monotonic clock, and PostgreSQL's now()."""

    def __init__(self, sql):
        self._sql = sql
        self._elapsed_ms = 0

    def now_s(self):
        return self._elapsed_ms / 1000

    def time_ns(self):
        return (_START_S * 1000 + self._elapsed_ms) * 1_000_000

    def blink(self):
        """Too short a time to trouble PostgreSQL with."""
        self._elapsed_ms += 2

    async def advance(self, seconds):
        self._elapsed_ms += round(seconds * 1000)
        await self._sql.execute(
            "UPDATE simulated.clock SET at = to_timestamp(%s)", _START_S + self.now_s()
        )


class Ground:
    def __init__(self, sql, databases, tables):
        self.sql = sql
        self.databases = databases
        self.deck_ids = [deck.id for deck in _load_card_set_once(None).starter_decks]
        self._emptying = ";".join(f"DELETE FROM {table}" for table in tables)

    @asynccontextmanager
    async def cleared(self, seed):
        await self.sql.execute(self._emptying)
        clock = Clock(self.sql)
        await clock.advance(0)
        with _seeded(seed, clock), capture_logs():
            yield clock


@asynccontextmanager
async def prepared(servers):
    """`servers` is a tests.support.stack.Servers, which is of no other use afterwards."""
    async with admin_sql(servers.admin_database_url) as sql:
        await sql.execute(_OWN_CLOCK)
        for table, column in await sql.fetch(_TIME_DEFAULTS):
            await sql.execute(f"ALTER TABLE {table} ALTER {column} SET DEFAULT simulated.now()")
        databases = {}
        for service in CONSUMES:
            for setting in ("search_path = simulated, pg_catalog", "synchronous_commit = off"):
                await sql.execute(f"ALTER ROLE {role_of(service)} SET {setting}")
            databases[service] = Database(servers.database_url(service), service, 1)
        # As a replica this session skips foreign keys, and so can empty the tables in any order.
        await sql.execute("SET synchronous_commit = off; SET session_replication_role = replica")
        tables = [row[0] for row in await sql.fetch(_TABLES, list(CONSUMES))]
        # Rows that the migrations wrote must stay.
        empty = [table for table in tables if not await sql.value(f"SELECT count(*) FROM {table}")]
        try:
            yield Ground(sql, databases, empty)
        finally:
            for database in databases.values():
                await database.close()


@contextmanager
def _seeded(seed, clock):
    seating = random.Random(f"{seed}/seats")
    stand_ins = {
        "cardclash_runtime.ids.time": clock,
        "cardclash_runtime.ids._monotonic_epoch_ms": lambda: _START_S * 1000,
        "cardclash_runtime.ids.os": SimpleNamespace(urandom=random.Random(f"{seed}/id").randbytes),
        "cardclash_matchmaker.main.SystemRandom": lambda: seating,
        "cardclash_matchmaker.lobbies.codes.secrets": random.Random(f"{seed}/codes"),
        "cardclash_matchmaker.catalog.load_card_set": _load_card_set_once,
        # It runs on connections and a timer of its own, which no seed could replay.
        "cardclash_wallet.main.seal_transfers": lambda service: None,
        # The schedule decides how long a retry waits.
        "cardclash_runtime.service.life_cycle._RETRY_S": 0,
        "cardclash_match.hosting.intake._RETRY_S": 0,
        "cardclash_match.hosting.journal._RETRY_S": 0,
        "cardclash_match.hosting.voids._LOOK_EVERY_S": 0,
        "cardclash_match.hosting.voids._LOOKS": 3,
        "cardclash_matchmaker.admission.retries._PATIENCE_S": -1,
    }
    with ExitStack() as patches:
        for name, stand_in in stand_ins.items():
            patches.enter_context(patch(name, stand_in))
        yield
