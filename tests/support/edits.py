"""A superuser's edits to a test's own stack, which are undone afterwards."""

from contextlib import contextmanager

import psycopg

_EDITED = (
    *("wallet.entries", "wallet.accounts", "wallet.credits", "wallet.settlements"),
    *("wallet.open_pots", "wallet.seal_leaves", "match.log", "match.endings", "match.seal_leaves"),
)


@contextmanager
def sealing_held(stack):
    with psycopg.connect(stack.admin_database_url) as sql:
        sql.execute("SELECT FROM match.seal_state, wallet.seal_state FOR UPDATE")
        yield


@contextmanager
def planted(stack, edit, also=(), **values):
    """With no trigger, so that nothing is queued for sealing. `also` are more tables to undo."""
    copies = {table: table.replace(".", "_") for table in (*_EDITED, *also)}
    with sealing_held(stack), psycopg.connect(stack.admin_database_url, autocommit=True) as sql:
        sql.execute("SET session_replication_role = replica; SET synchronous_commit = off")
        sql.execute(";".join(f"CREATE TEMP TABLE {c} AS TABLE {t}" for t, c in copies.items()))
        try:
            sql.execute(edit.format(**values))
            yield
        finally:
            undo = (f"DELETE FROM {t}; INSERT INTO {t} TABLE {c}" for t, c in copies.items())
            sql.execute(";".join(undo))
