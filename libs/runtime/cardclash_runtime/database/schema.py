"""Each service's schema: migrating it, and checking at start that the code knows it.

A service's revisions are the files `migrations/NNNN_what.py` in its package.
"""

import importlib.util
from pathlib import Path

from psycopg import errors as pg
from sqlalchemy import column, select, table

from cardclash_runtime.database.connections import Database

AUDITOR_ROLE = "cardclash_auditor"

_MIGRATION_LOCK = 0x636C617368


class SchemaError(Exception):
    """The database is at a revision that this version of the code does not know."""


def role_of(service: str) -> str:
    return f"cardclash_{service}"


def revisions(service: str) -> list[str]:
    return sorted(file.name[:4] for file in _migrations(service).glob("[0-9]*.py"))


def _migrations(service: str) -> Path:
    package = importlib.util.find_spec(f"cardclash_{service}")
    assert package and package.origin, f"no service is called {service}"
    return Path(package.origin).parent / "migrations"


def _refuse_unknown(service: str, found: str | None) -> None:
    if found is not None and found not in revisions(service):
        raise SchemaError(
            f"the {service} schema is at revision {found!a}, which this version does not know; "
            "run the version that migrated it, or a later one"
        )


def migrate(admin_url: str, service: str) -> None:
    """Bring one service's schema up to date, in one transaction. Safe to run many at once."""
    # Only this command needs them, and they take longer to import than a service takes to start.
    import alembic.command
    import alembic.config
    import alembic.migration
    import psycopg
    import sqlalchemy

    config = alembic.config.Config()
    config.set_main_option("path_separator", "newline")
    for option, path in (
        ("script_location", Path(__file__).parent / "alembic_env"),
        ("version_locations", _migrations(service)),
    ):
        config.set_main_option(option, str(path).replace("%", "%%"))
    engine = sqlalchemy.create_engine(
        "postgresql+psycopg://",
        creator=lambda: psycopg.connect(admin_url, connect_timeout=10),
        poolclass=sqlalchemy.NullPool,
    )
    with engine.begin() as connection:
        connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_MIGRATION_LOCK})")
        connection.exec_driver_sql(create_roles(service))
        connection.exec_driver_sql(f"CREATE SCHEMA IF NOT EXISTS {service}")
        current = alembic.migration.MigrationContext.configure(
            connection, opts={"version_table_schema": service}
        )
        _refuse_unknown(service, current.get_current_revision())
        config.attributes.update(connection=connection, schema=service)
        alembic.command.upgrade(config, "head")
        connection.exec_driver_sql(
            f"GRANT USAGE ON SCHEMA {service} TO {role_of(service)};"
            f"GRANT SELECT ON {service}.alembic_version TO {role_of(service)}"
        )


def create_roles(service: str) -> str:
    """SQL that makes the roles which this service's grants name, if they are missing."""
    return ";".join(map(_create_role, (role_of(service), AUDITOR_ROLE)))


def _create_role(role: str) -> str:
    # Roles belong to the cluster, so the lock above does not stop another database's migration.
    return f"""
        DO $$ BEGIN
            IF NOT EXISTS (SELECT FROM pg_roles WHERE rolname = '{role}') THEN
                CREATE ROLE {role} NOLOGIN;
            END IF;
        EXCEPTION WHEN duplicate_object OR unique_violation THEN NULL;
        END $$"""


async def is_migrated(db: Database, service: str) -> bool:
    try:
        found = await db.value(
            select(table("alembic_version", column("version_num"), schema=service))
        )
    except (pg.UndefinedTable, pg.InvalidSchemaName):
        return False
    _refuse_unknown(service, found)
    return bool(found == revisions(service)[-1])
