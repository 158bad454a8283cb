"""Alembic's entry point for every service. `cardclash_runtime.database.schema.migrate` runs it."""

from alembic import context

context.configure(
    connection=context.config.attributes["connection"],
    version_table_schema=context.config.attributes["schema"],
)
context.run_migrations()
