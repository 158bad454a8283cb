"""Holds a service's `tables.py` against the schema that its migrations build."""

import psycopg
import sqlalchemy
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

# These belong to the machinery of migrating, and to no service's code.
_NOT_DESCRIBED = {"alembic_version", "schema_compatibility"}


def differences(servers, metadata):
    """In tables, columns, types, defaults, keys and indexes. Empty if there are none."""

    def is_compared(name, kind, _):
        if kind == "schema":
            return name == metadata.schema
        return kind != "table" or name not in _NOT_DESCRIBED

    engine = sqlalchemy.create_engine(
        "postgresql+psycopg://",
        creator=lambda: psycopg.connect(servers.admin_database_url),
        poolclass=sqlalchemy.NullPool,
    )
    options = {"include_schemas": True, "include_name": is_compared, "compare_server_default": True}
    with engine.connect() as connection:
        found = compare_metadata(MigrationContext.configure(connection, opts=options), metadata)
        inspector = sqlalchemy.inspect(connection)
        for name in inspector.get_table_names(metadata.schema):
            if (table := metadata.tables.get(f"{metadata.schema}.{name}")) is not None:
                key = inspector.get_pk_constraint(name, metadata.schema)["constrained_columns"]
                if key != [column.name for column in table.primary_key]:
                    found.append(("primary_key", name, key))
    return found
