"""A superuser's edits of a test's own stack, which are undone afterwards."""

from contextlib import contextmanager

EDITED = (
    "wallet.entries wallet.accounts wallet.settlements wallet.open_pots match.log match.endings"
)


@contextmanager
def planted(stack, edit, **values):
    tables = EDITED.split()
    copies = {table: table.replace(".", "_") for table in tables}
    stack.admin_sql(";".join(f"CREATE TABLE public.{copies[t]} AS TABLE {t}" for t in tables))
    try:
        stack.admin_sql("SET session_replication_role = replica;" + edit.format(**values))
        yield
    finally:
        stack.admin_sql(
            ";".join(
                f"DELETE FROM {t}; INSERT INTO {t} TABLE public.{copy}; DROP TABLE public.{copy}"
                for t, copy in copies.items()
            )
        )
