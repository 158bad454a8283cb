"""Alembic's entry point for every service. `cardclash_runtime.database.migrating` runs it."""

from alembic import context

context.configure(**context.config.attributes)
context.run_migrations()
