"""Brings a service's schema up to date with Alembic, while the services go on playing.

Each migration commits by itself. Only the commands import this: Alembic takes longer to import
than a service takes to start.
"""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import alembic.command
import psycopg
from alembic import op
from alembic.config import Config
from alembic.runtime.migration import MigrationContext, MigrationInfo
from alembic.script import Script
from sqlalchemy import Connection, NullPool, create_engine, text
from sqlalchemy.exc import DBAPIError

from cardclash_runtime.database.schema import (
    ARCHIVER_ROLE,
    AUDITOR_ROLE,
    SchemaError,
    connect_as_admin,
    migrations_folder,
    read_schema,
    refuse_transaction_pooling,
    role_of,
)

_MIGRATION_LOCK = 0x636C617368
_MIGRATION_LOCK_POLL_S = 0.1
# While a migration waits for a table, every statement on that table waits behind it. So it gives
# way well before a match would call that an outage, and tries again.
_SHORT_LOCK_WAITS = "SET lock_timeout = '250ms'"
_GIVE_WAY_S = 1.0
_PATIENCE_S = 120
_IN_THE_WAY = (psycopg.errors.LockNotAvailable, psycopg.errors.DeadlockDetected)


def migrate(admin_url: str, service: str, patience_s: float = _PATIENCE_S) -> None:
    """Safe to run many at once. A later schema that is compatible is left as it is."""
    refuse_transaction_pooling(admin_url)
    with connect_as_admin(admin_url) as admin:
        _wait_for_other_migrators(admin)
        found = read_schema(admin, service)
        found.refuse_if_incompatible()
        admin.execute(f"{create_roles(service)}; {_create_schema(service)}")
        if found.revision:
            # The stamp may have been set back for release 0.1.0.
            stamp = f"UPDATE {service}.alembic_version SET version_num = %s"
            admin.execute(stamp, [found.revision])
            admin.execute(_grant_reading(service))
        if not found.is_behind:
            return
        admin.execute(_SHORT_LOCK_WAITS)
        admin.autocommit = False
        engine = create_engine("postgresql+psycopg://", creator=lambda: admin, poolclass=NullPool)
        with engine.connect() as connection:
            _giving_way(partial(_upgrade, connection, service), patience_s)


def create_index_concurrently(name: str, table: str, definition: str, unique: bool = False) -> None:
    """For a migration: build an index without blocking writes.

        create_index_concurrently("log_by_time", "match.log", "(at) WHERE seq = 0")

    It commits, and the migration is run again from the top if it is interrupted. So it must come
    before the migration's other changes, and an index on a new column needs a migration of its own.
    """
    admin = op.get_bind().connection.driver_connection
    assert admin
    if admin.execute("SELECT txid_current_if_assigned()").fetchone() != (None,):
        raise SchemaError(f"the index {name} must be built before its migration changes anything")
    index = f"{table.partition('.')[0]}.{name}"
    valid = "SELECT FROM pg_index WHERE indexrelid = to_regclass(%s) AND indisvalid"
    if admin.execute(valid, [index]).fetchall():
        return
    # Not Alembic's autocommit_block, whose clean-up crashes if the connection is lost.
    admin.commit()
    admin.autocommit = True
    # It waits for every older transaction to end, but no read or write waits behind it.
    admin.execute("SET lock_timeout = '1h'")
    # An interrupted build leaves an invalid index, which IF NOT EXISTS would take for done.
    admin.execute(f"DROP INDEX CONCURRENTLY IF EXISTS {index}")
    kind = "UNIQUE INDEX" if unique else "INDEX"
    admin.execute(f"CREATE {kind} CONCURRENTLY {name} ON {table} {definition}")
    admin.execute(_SHORT_LOCK_WAITS)
    admin.autocommit = False


def create_roles(service: str) -> str:
    """SQL that makes the roles which this service's grants name, if they are missing."""
    return ";".join(map(_create_role, (role_of(service), AUDITOR_ROLE, ARCHIVER_ROLE)))


def _wait_for_other_migrators(admin: psycopg.Connection[Any]) -> None:
    # Not pg_advisory_lock: a statement that waits there holds a snapshot, and the other migrator's
    # CREATE INDEX CONCURRENTLY would wait for that snapshot in turn.
    while admin.execute(f"SELECT pg_try_advisory_lock({_MIGRATION_LOCK})").fetchone() != (True,):
        time.sleep(_MIGRATION_LOCK_POLL_S)


def _giving_way(attempt: Callable[[], None], patience_s: float) -> None:
    deadline_s = time.monotonic() + patience_s
    while True:
        try:
            return attempt()
        except DBAPIError as error:
            if not isinstance(error.orig, _IN_THE_WAY):
                raise _first_failure(error) from None
        if time.monotonic() > deadline_s:
            raise SchemaError("a long transaction is in the way; run it again when that has ended")
        time.sleep(_GIVE_WAY_S)


def _first_failure(error: BaseException) -> BaseException:
    """The driver's own error, and not that of the rollback after it."""
    while isinstance(error.__context__, DBAPIError | psycopg.Error):
        error = error.__context__
    return error


def _upgrade(connection: Connection, service: str) -> None:
    config = Config()
    config.set_main_option("path_separator", "newline")
    for option, path in (
        ("script_location", Path(__file__).parent / "alembic_env"),
        ("version_locations", migrations_folder(service)),
    ):
        config.set_main_option(option, str(path).replace("%", "%%"))
    config.attributes.update(
        connection=connection,
        version_table_schema=service,
        transaction_per_migration=True,
        on_version_apply=partial(_declare, service),
    )
    alembic.command.upgrade(config, "head")


def _declare(service: str, ctx: MigrationContext, step: MigrationInfo, **_: object) -> None:
    """Runs in each migration's transaction, so no service sees a revision without this."""
    assert ctx.connection and isinstance(step.up_revision, Script)
    revision = step.up_revision.revision
    # Release 0.1.0's migrations declare nothing.
    compatible_with = getattr(step.up_revision.module, "compatible_with", revision)
    ctx.connection.execute(
        text(f"INSERT INTO {service}.schema_compatibility VALUES (:revision, :compatible_with)"),
        {"revision": revision, "compatible_with": compatible_with},
    )
    ctx.connection.exec_driver_sql(_grant_reading(service))


def _create_schema(service: str) -> str:
    return f"""
        CREATE SCHEMA IF NOT EXISTS {service};
        CREATE TABLE IF NOT EXISTS {service}.schema_compatibility (
            revision text PRIMARY KEY,
            compatible_with text NOT NULL
        );
        GRANT USAGE ON SCHEMA {service} TO {role_of(service)};
        GRANT SELECT ON {service}.schema_compatibility TO {role_of(service)}"""


def _grant_reading(service: str) -> str:
    # A migration's GRANT ON ALL TABLES takes in these two as well.
    tables = f"{service}.alembic_version, {service}.schema_compatibility"
    role = role_of(service)
    return f"REVOKE ALL ON {tables} FROM {role}; GRANT SELECT ON {tables} TO {role}"


def _create_role(role: str) -> str:
    # Roles belong to the cluster, so the lock does not stop another database's migration.
    return f"""
        DO $$ BEGIN
            IF NOT EXISTS (SELECT FROM pg_roles WHERE rolname = '{role}') THEN
                CREATE ROLE {role} NOLOGIN;
            END IF;
        EXCEPTION WHEN duplicate_object OR unique_violation THEN NULL;
        END $$"""
