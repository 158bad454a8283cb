"""Migrating, and going back. A later version is a copy of the wallet with more migrations."""

import os
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path

import psycopg
import pytest

import cardclash_wallet
from cardclash_runtime.database import migrating
from cardclash_runtime.database.schema import SchemaError, revisions
from cardclash_stack.errors import StackError
from tests.ops.tools import answer
from tests.stack.commands import CARDCLASH, cardclash, environment, refusal, wait_until
from tests.support.stack import Servers

TODAY = revisions("wallet")[-1]
NEXT, AFTER_NEXT = (f"{int(TODAY) + step:04}" for step in (1, 2))
ADD_COLUMN = 'op.execute("ALTER TABLE wallet.accounts ADD note text")'
ADD_TABLE = 'op.execute("CREATE TABLE wallet.notes (note text)")'
ADD_INDEX = 'create_index_concurrently("by_balance", "wallet.accounts", "(balance)")'
INDEX = "SELECT indisvalid FROM pg_index WHERE indexrelid = to_regclass('wallet.by_balance')"
WAITING = "SELECT pid FROM pg_stat_activity WHERE wait_event_type = 'Lock' AND query LIKE %s"
A_WRITE = "SET lock_timeout = '10s'; UPDATE wallet.accounts SET in_pots = 0"
MIGRATION = """
from alembic import op
from cardclash_runtime.database.migrating import create_index_concurrently

revision, down_revision, compatible_with = {!r}, {!r}, {!r}

def upgrade():
    {}
"""


@pytest.fixture(scope="module")
def running():
    with Servers() as servers:
        yield servers


@pytest.fixture
def servers(running):
    running.admin_sql("DROP SCHEMA wallet CASCADE")
    migrating.migrate(running.admin_database_url, "wallet")
    return running


class LaterVersion:
    def __init__(self, servers, folder):
        self._servers, self._folder = servers, folder
        package = Path(cardclash_wallet.__file__).parent
        self.migrations = shutil.copytree(package, folder / package.name) / "migrations"

    def add(self, revision, *statements, compatible_with=TODAY):
        before = f"{int(revision) - 1:04}"
        source = MIGRATION.format(revision, before, compatible_with, "; ".join(statements))
        (self.migrations / f"{revision}_later.py").write_text(source)

    @contextmanager
    def migrating(self):
        variables = environment(database_url=self._servers.admin_database_url)
        with subprocess.Popen(
            [*CARDCLASH, "migrate", "wallet"],
            env=variables | {"PYTHONPATH": os.fspath(self._folder)},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        ) as process:
            try:
                yield process
            finally:
                process.kill()

    def migrate(self):
        with self.migrating() as process:
            return process.stdout.read()


@pytest.fixture
def later(servers, tmp_path):
    return LaterVersion(servers, tmp_path)


@pytest.fixture
def as_later(later, monkeypatch):
    """For the tests that call `migrate` in this process."""
    for module in ("schema", "migrating"):
        name = f"cardclash_runtime.database.{module}.migrations_folder"
        monkeypatch.setattr(name, lambda _: later.migrations)
    return later


@contextmanager
def long_transaction(servers):
    with psycopg.connect(servers.admin_database_url) as connection:
        connection.execute("LOCK wallet.accounts IN ROW EXCLUSIVE MODE")
        yield connection


def wallet_settings(servers):
    return {
        "database_url": servers.database_url("wallet"),
        "nats_url": servers.nats_url("wallet"),
        "metrics_address": "127.0.0.1:0",
    }


def revision(servers):
    [(found,)] = servers.admin_sql("TABLE wallet.alembic_version")
    return found


def test_this_version_runs_on_a_later_schema_that_is_compatible(servers, later, tmp_path):
    later.add(NEXT, ADD_COLUMN)
    later.add(AFTER_NEXT, ADD_INDEX, ADD_TABLE)
    assert later.migrate() == "wallet is up to date\n"

    assert cardclash("migrate", database_url=servers.admin_database_url).returncode == 0
    answer("backup", str(tmp_path / "backup"), data_dir=servers.data_dir)
    servers.stop()
    answer("restore", str(tmp_path / "backup"), "--replace", data_dir=servers.data_dir)
    servers.start()
    variables = environment(**wallet_settings(servers))
    command = [*CARDCLASH, "serve", "wallet"]
    with subprocess.Popen(command, env=variables, stderr=subprocess.PIPE) as wallet:
        try:
            assert any(b'"ready"' in line for line in wallet.stderr)
        finally:
            wallet.kill()
    assert revision(servers) == AFTER_NEXT
    assert servers.admin_sql(INDEX) == [(True,)]


def test_one_incompatible_migration_on_the_way_is_refused_by_all(servers, later, tmp_path):
    later.add(NEXT, ADD_COLUMN, compatible_with=NEXT)
    later.add(AFTER_NEXT, ADD_TABLE, compatible_with=TODAY)
    later.migrate()
    why = f"'{AFTER_NEXT}', which this version does not know and which is not compatible with"
    admin = {"database_url": servers.admin_database_url}
    assert why in refusal("serve", "wallet", **wallet_settings(servers))
    assert why in refusal("migrate", "wallet", **admin)
    assert why in refusal("backup", str(tmp_path / "backup"), **admin)
    other = Servers()
    other.settings |= admin
    with pytest.raises(StackError, match=why), other:
        pass


@pytest.mark.parametrize("service", ["matchmaker", "wallet"])
def test_a_service_can_read_the_declarations_and_not_change_them(servers, service):
    with psycopg.connect(servers.database_url(service), autocommit=True) as connection:
        declared = connection.execute(f"SELECT revision FROM {service}.schema_compatibility")
        assert sorted(found for (found,) in declared) == revisions(service)
        with pytest.raises(psycopg.errors.InsufficientPrivilege):
            connection.execute(f"DELETE FROM {service}.schema_compatibility")


def test_several_may_migrate_at_once_while_an_index_is_built(servers, later):
    later.add(NEXT, ADD_INDEX)
    with (
        long_transaction(servers) as blocker,
        later.migrating() as first,
        later.migrating() as second,
    ):
        wait_until(lambda: servers.admin_sql(WAITING, "CREATE INDEX%"))
        others = "SELECT FROM pg_stat_activity WHERE query ~ '^SELECT pg_.*advisory'"
        wait_until(lambda: servers.admin_sql(others))
        servers.admin_sql(A_WRITE)
        blocker.commit()
        assert [first.stdout.read(), second.stdout.read()] == ["wallet is up to date\n"] * 2
    assert servers.admin_sql(INDEX) == [(True,)]


def test_an_index_whose_build_was_interrupted_is_built_again(servers, later):
    later.add(NEXT, ADD_INDEX, ADD_TABLE)
    with long_transaction(servers), later.migrating() as interrupted:
        [(pid,)] = wait_until(lambda: servers.admin_sql(WAITING, "CREATE INDEX%"))
        servers.admin_sql("SELECT pg_terminate_backend(%s)", pid)
        [said] = interrupted.stdout.read().splitlines()
        assert "cannot migrate wallet: terminating connection" in said
    assert (servers.admin_sql(INDEX), revision(servers)) == ([(False,)], TODAY)
    assert later.migrate() == "wallet is up to date\n"
    assert (servers.admin_sql(INDEX), revision(servers)) == ([(True,)], NEXT)


def test_a_migration_that_fails_after_its_index_can_be_run_again(servers, as_later):
    as_later.add(NEXT, ADD_INDEX, ADD_TABLE)
    servers.admin_sql("CREATE TABLE wallet.notes ()")
    with pytest.raises(psycopg.errors.DuplicateTable):
        migrating.migrate(servers.admin_database_url, "wallet")
    servers.admin_sql("DROP TABLE wallet.notes")
    migrating.migrate(servers.admin_database_url, "wallet")
    assert (servers.admin_sql(INDEX), revision(servers)) == ([(True,)], NEXT)


def test_an_index_cannot_commit_half_of_its_migration(servers, as_later):
    as_later.add(NEXT, ADD_TABLE, ADD_INDEX)
    with pytest.raises(SchemaError, match="before its migration changes anything"):
        migrating.migrate(servers.admin_database_url, "wallet")
    assert servers.admin_sql("SELECT to_regclass('wallet.notes')") == [(None,)]


def test_a_migration_lets_play_past_while_a_long_transaction_is_in_its_way(servers, later):
    later.add(NEXT, ADD_COLUMN)
    with long_transaction(servers) as blocker, later.migrating() as migration:
        wait_until(lambda: servers.admin_sql(WAITING, "ALTER TABLE%"))
        servers.admin_sql(A_WRITE)
        assert revision(servers) == TODAY
        blocker.commit()
        assert migration.stdout.read() == "wallet is up to date\n"
    assert revision(servers) == NEXT


def test_a_migration_gives_up_in_the_end_and_keeps_the_ones_before_it(servers, as_later):
    as_later.add(NEXT, ADD_TABLE)
    as_later.add(AFTER_NEXT, ADD_COLUMN)
    with long_transaction(servers), pytest.raises(SchemaError, match="long transaction"):
        migrating.migrate(servers.admin_database_url, "wallet", patience_s=0)
    assert revision(servers) == NEXT


def test_a_stamp_that_was_set_back_does_not_repeat_a_migration(servers, as_later):
    as_later.add(NEXT, ADD_TABLE)
    migrating.migrate(servers.admin_database_url, "wallet")
    servers.admin_sql("UPDATE wallet.alembic_version SET version_num = %s", TODAY)
    as_later.add(AFTER_NEXT, ADD_COLUMN)
    migrating.migrate(servers.admin_database_url, "wallet")
    assert revision(servers) == AFTER_NEXT
