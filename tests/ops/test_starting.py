"""How a service starts when its settings, its servers or its schema are not as they should be."""

import json
import signal
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from unittest import mock
from urllib.parse import quote, urlsplit

import alembic.command
import pytest

from cardclash_runtime.database import migrating, schema
from cardclash_runtime.settings import SettingsError
from cardclash_stack.ports import Ports
from cardclash_stack.settings import load_settings
from tests.ops.tools import get
from tests.stack.commands import CARDCLASH, cardclash, environment, refusal, wait_until
from tests.support import warm

SECRET = "hunter2hunter2"


def wallet_settings(servers):
    return {
        "database_url": servers.database_url("wallet"),
        "nats_url": servers.nats_url("wallet"),
        "metrics_address": "127.0.0.1:0",
    }


def with_wrong_password(url):
    return url.replace(urlsplit(url).password, SECRET)


class Wallet:
    def __init__(self, process, address, log):
        self.process, self._address, self.log = process, address, log

    def probes(self):
        return [get(f"http://{self._address}/{path}")[0] for path in ("livez", "readyz")]

    def said(self):
        return [json.loads(line)["event"] for line in self.log.read_text().split("\n")[:-1]]


@contextmanager
def wallet(servers, folder, **settings):
    with Ports() as ports, (folder / "log").open("w") as log:
        address = f"127.0.0.1:{ports.reserve()}"
        variables = environment(
            **wallet_settings(servers) | settings | {"metrics_address": address}
        )
        with warm.Popen([*CARDCLASH, "serve", "wallet"], env=variables, stderr=log) as ps:
            try:
                yield Wallet(ps, address, folder / "log")
            finally:
                ps.kill()


@pytest.mark.parametrize(
    ("name", "value", "said"),
    [
        ("DATABSE_URL", SECRET, "did you mean CARDCLASH_DATABASE_URL?"),
        ("GATEWAY_SERVICE_HOST", SECRET, "is not a setting"),
        ("DATABASE_URL", f"mysql://me:{SECRET}@db", "starts with postgresql://"),
        ("WALLET_ADMIN_URL", f"postgresql://me:{SECRET}@[db", "starts with postgresql://"),
        ("NATS_URL", f"me:{SECRET}@bus", "starts with nats://"),
        ("TOKEN_KEYS", SECRET, "at least 32 characters"),
        ("TURN_S", "nan", "finite"),
        ("FEES", "100,lots", "integer"),
        ("METRICS_ADDRESS", "9464", "HOST:PORT"),
        ("LEASE_S", "1", "longer than CARDCLASH_STALL_S"),
    ],
)
def test_a_misspelt_or_invalid_setting_is_named_and_not_quoted(monkeypatch, name, value, said):
    monkeypatch.setenv(f"CARDCLASH_{name}", value)
    with pytest.raises(SettingsError) as refused:
        load_settings()
    assert f"CARDCLASH_{name}" in str(refused.value) and said in str(refused.value)
    assert SECRET not in str(refused.value)


@pytest.mark.parametrize(
    ("setting", "spoil"),
    [
        ("database_url", with_wrong_password),
        ("database_url", lambda _: f"postgresql://me:{SECRET}/x@127.0.0.1/db"),
        ("nats_url", lambda _: f"nats://me:{SECRET}/x@127.0.0.1:1"),
    ],
    ids=["a wrong password", "a slash in the password", "a slash in NATS's password"],
)
def test_a_url_that_cannot_work_stops_the_service_without_its_password(servers, setting, spoil):
    settings = wallet_settings(servers)
    line = refusal("serve", "wallet", **settings | {setting: spoil(settings[setting])})
    assert f"CARDCLASH_{setting.upper()}" in line and SECRET not in line


@pytest.mark.parametrize("mark", [*"@/?#", ",b/", "/b,", "@b,", "?ab="])
def test_a_password_that_would_read_as_a_host_is_refused_unquoted(monkeypatch, mark):
    monkeypatch.setenv("CARDCLASH_WALLET_ADMIN_URL", f"postgresql://me:x{mark}{SECRET}@db/wallet")
    with pytest.raises(SettingsError, match="WALLET_ADMIN_URL: percent-encode") as refused:
        load_settings()
    assert SECRET not in str(refused.value)
    fine = f"postgresql://me:x{quote(mark, safe='')}y@db/wallet?sslrootcert=/home/me@work/ca.pem"
    monkeypatch.setenv("CARDCLASH_WALLET_ADMIN_URL", fine)
    assert load_settings().wallet_admin_url.get_secret_value() == fine


def test_a_second_gateway_cannot_share_the_first_ones_port(servers):
    with socket.create_server(("127.0.0.1", 0), reuse_port=True) as first:
        address = f"127.0.0.1:{first.getsockname()[1]}"
        settings = wallet_settings(servers) | {
            "database_url": servers.database_url("gateway"),
            "nats_url": servers.nats_url("gateway"),
            "token_keys": "k" * 32,
        }
        line = refusal("serve", "gateway", **settings, grpc_address=address)
    assert f"CARDCLASH_GRPC_ADDRESS: cannot listen on {address}" in line


def test_a_wrong_nats_password_is_explained_but_not_shown(servers, tmp_path):
    with wallet(servers, tmp_path, nats_url=with_wrong_password(servers.nats_url("wallet"))) as it:
        wait_until(lambda: "Authorization Violation" in it.log.read_text())
        assert it.probes()[1] != 200
        assert SECRET not in it.log.read_text()


def test_absent_servers_are_waited_for_alive_but_not_ready_with_one_line_each(servers, tmp_path):
    with wallet_waiting(servers, tmp_path) as it:
        wait_until(lambda: it.probes() == [200, 200])
        assert it.said().count("waiting for NATS") == 1
        with servers.held_down("postgres", number=signal.SIGINT):
            wait_until(lambda: it.probes() == [200, 503])
        wait_until(lambda: it.probes() == [200, 200])
        it.process.terminate()
        assert it.process.wait() == 0
        assert it.said()[-2:] == ["draining", "stopped"]


@contextmanager
def wallet_waiting(servers, folder):
    with ExitStack() as nats_down, ExitStack() as postgres_down:
        nats_down.enter_context(servers.held_down("nats"))
        postgres_down.enter_context(servers.held_down("postgres", number=signal.SIGINT))
        with wallet(servers, folder) as it:
            wait_until(it.said)
            assert (it.probes(), it.said()) == ([200, 503], ["waiting for the database"])
            postgres_down.close()
            wait_until(lambda: "waiting for NATS" in it.said())
            assert it.probes() == [200, 503]
            nats_down.close()
            yield it


def test_a_schema_from_a_later_version_is_refused_by_the_service_and_by_migrate(servers):
    [(revision,)] = servers.admin_sql("TABLE wallet.alembic_version")
    servers.admin_sql("UPDATE wallet.alembic_version SET version_num = '9999'")
    try:
        assert "'9999', which this version" in refusal(
            "serve", "wallet", **wallet_settings(servers)
        )
        with pytest.raises(schema.SchemaError):
            migrating.migrate(servers.admin_database_url, "wallet")
    finally:
        servers.admin_sql("UPDATE wallet.alembic_version SET version_num = %s", revision)


def test_a_service_waits_for_an_upgrade_which_many_may_run_at_once(servers, tmp_path):
    servers.admin_sql("DROP SCHEMA wallet CASCADE")
    upgrade = alembic.command.upgrade
    with mock.patch("alembic.command.upgrade", lambda config, _: upgrade(config, "0001")):
        migrating.migrate(servers.admin_database_url, "wallet")
    servers.admin_sql("INSERT INTO wallet.accounts (account) VALUES ('player:kept')")
    with wallet(servers, tmp_path) as it, ThreadPoolExecutor() as pool:
        wait_until(lambda: "run `cardclash migrate`" in it.log.read_text())
        assert it.probes() == [200, 503]
        url = servers.admin_database_url
        runs = pool.map(lambda _: cardclash("migrate", "wallet", wallet_admin_url=url), range(3))
        assert [run.stdout for run in runs] == ["wallet is up to date\n"] * 3
        wait_until(lambda: it.probes() == [200, 200])
    assert servers.admin_sql("SELECT 1 FROM wallet.accounts WHERE account = 'player:kept'")
