"""Which revision a service's schema is at, and whether this version of the code can use it.

A service's revisions are the files `migrations/NNNN_what.py` in its package. Each declares
`compatible_with`, the oldest revision whose code still works on the schema after it. Migrating
stores that in the database, where code that has never seen the file can read it.
"""

import importlib.util
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict
from sqlalchemy import Select, column, select, table

from cardclash_runtime.database.connections import Database
from cardclash_runtime.database.session import keeps_sessions

AUDITOR_ROLE = "cardclash_auditor"
ARCHIVER_ROLE = "cardclash_archiver"

_CONNECT_TIMEOUT_S = 5
_MISSING = (psycopg.errors.UndefinedTable, psycopg.errors.InvalidSchemaName)


class SchemaError(Exception):
    """One line on why this version cannot use the schema, or cannot migrate it."""


@dataclass(frozen=True)
class Schema:
    service: str
    # None before the first migration.
    revision: str | None
    # The oldest revision whose code can use it. None if its last migration did not say.
    compatible_with: str | None = None

    @property
    def is_behind(self) -> bool:
        return self.revision is None or self.revision in revisions(self.service)[:-1]

    @property
    def is_compatible(self) -> bool:
        known = revisions(self.service)
        return self.revision is None or self.revision in known or self.compatible_with in known

    def refuse_if_incompatible(self) -> None:
        if not self.is_compatible:
            raise SchemaError(
                f"the {self.service} schema is at revision {self.revision!a}, which this version "
                f"does not know and which is not compatible with {revisions(self.service)[-1]!a}; "
                "run the version that migrated it, or a later one"
            )


def role_of(service: str) -> str:
    return f"cardclash_{service}"


def migrations_folder(service: str) -> Path:
    package = importlib.util.find_spec(f"cardclash_{service}")
    assert package and package.origin, f"no service is called {service}"
    return Path(package.origin).parent / "migrations"


def revisions(service: str) -> list[str]:
    return sorted(file.name[:4] for file in migrations_folder(service).glob("[0-9]*.py"))


async def is_migrated(db: Database, service: str) -> bool:
    """As a service asks at its start. Raises SchemaError if waiting would not help."""

    async def rows(statement: Select[Any]) -> list[Any]:
        try:
            return await db.fetch(statement)
        except _MISSING:
            return []

    found = _schema(service, await rows(_stamp(service)), await rows(_declarations(service)))
    found.refuse_if_incompatible()
    return not found.is_behind


def connect_as_admin(url: str) -> psycopg.Connection[Any]:
    """A command's connection: blocking, and without the services' time limits on statements."""
    options: dict[str, Any] = {"connect_timeout": _CONNECT_TIMEOUT_S} | conninfo_to_dict(url)
    return psycopg.connect(**options, autocommit=True, prepare_threshold=None)


def refuse_transaction_pooling(url: str) -> None:
    """For a command whose locks and settings last for a session."""
    with connect_as_admin(url) as one, connect_as_admin(url) as other:
        if not keeps_sessions(one, other):
            raise SchemaError(
                "the URL leads to a pooler in transaction mode, and this needs a session of its "
                "own; give it PostgreSQL's address, or a pool in session mode"
            )


def read_schema(connection: psycopg.Connection[Any], service: str) -> Schema:
    """As a command asks, on the administrator's connection."""

    def rows(statement: Select[Any]) -> list[Any]:
        try:
            with connection.transaction():
                return connection.execute(str(statement)).fetchall()
        except _MISSING:
            return []

    return _schema(service, rows(_stamp(service)), rows(_declarations(service)))


def _stamp(service: str) -> Select[Any]:
    return select(table("alembic_version", column("version_num"), schema=service))


def _declarations(service: str) -> Select[Any]:
    return select(
        table("schema_compatibility", column("revision"), column("compatible_with"), schema=service)
    )


def _schema(
    service: str, stamps: Iterable[tuple[str]], declarations: Iterable[tuple[str, str]]
) -> Schema:
    declared = dict(declarations)
    # Release 0.1.0 starts only on its own stamp, so going back to it means setting the stamp back
    # by hand. The declarations still tell what has been applied.
    revision = max([*(stamp for (stamp,) in stamps), *declared], default=None)
    # What one migration has taken from old code, a later one does not give back.
    return Schema(service, revision, max(declared.values()) if revision in declared else None)
