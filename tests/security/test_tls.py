"""The whole stack over TLS: the gateway's port, NATS and PostgreSQL."""

import asyncio
import json
import shutil
import signal
import subprocess
from contextlib import contextmanager, suppress
from urllib.parse import quote

import grpc
import psutil
import pytest
import uvloop
from pydantic import SecretStr
from sqlalchemy import select

from cardclash_runtime.bus.connection import Bus
from cardclash_runtime.database.connections import Database
from cardclash_runtime.errors import UnavailableError
from cardclash_runtime.settings import SettingsError
from cardclash_stack.launch import throwaway_stack
from cardclash_stack.ports import Ports
from cardclash_stack.settings import Settings
from tests.faults.conftest import PATIENT
from tests.faults.harness import FEE
from tests.stack.commands import wait_until
from tests.support.players import Crowd, Refused, eventually
from tests.support.stack import Servers


def make_certificate(folder):
    cert, key = folder / "server.crt", folder / "server.key"
    command = "openssl req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=test"
    names = ["-addext", "subjectAltName=IP:127.0.0.1", "-out", cert, "-keyout", key]
    subprocess.run([*command.split(), *names], check=True, capture_output=True)
    return cert, key


@pytest.fixture(scope="module")
def ours(tmp_path_factory):
    return make_certificate(tmp_path_factory.mktemp("tls"))


@pytest.fixture(scope="module")
def servers(ours):
    """Its PostgreSQL speaks TLS. Its NATS does not."""
    with Servers() as servers:
        cluster = servers.data_dir / "postgres"
        for file in ours:
            shutil.chown(shutil.copy(file, cluster), cluster.stat().st_uid)
        servers.admin_sql("ALTER SYSTEM SET ssl = on")
        servers.admin_sql("SELECT pg_reload_conf()")
        wait_until(lambda: servers.admin_sql("SHOW ssl") == [("on",)])
        yield servers


@contextmanager
def nats_with_tls(servers, ours, folder, **more):
    with Ports() as ports:
        address = f"127.0.0.1:{ports.reserve()}"
        tls = {"cert_file": str(ours[0]), "key_file": str(ours[1]), "timeout": 30}
        config = {"listen": address, "jetstream": {"store_dir": str(folder)}, "tls": tls}
        (folder / "nats.conf").write_text(json.dumps(config | more, indent=2))
        command = [psutil.Process(servers.process("nats").pid).exe(), "-c", folder / "nats.conf"]
        with subprocess.Popen(command, stderr=subprocess.DEVNULL) as server:
            try:
                wait_until(psutil.Process(server.pid).net_connections)
                yield server, address
            finally:
                server.kill()


@pytest.fixture(scope="module")
def nats_url(servers, ours):
    with nats_with_tls(servers, ours, ours[0].parent) as (_, address):
        yield f"nats://{address}"


def verified(url, authority):
    return f"{url}?sslmode=verify-full&sslrootcert={authority}"


async def test_a_paid_match_is_played_with_tls_on_every_link(servers, nats_url, ours):
    cert, key = ours
    settings = PATIENT | {
        "database_url": verified(servers.admin_database_url, cert),
        "nats_url": nats_url,
        "nats_ca_file": cert,
        "tls_cert_file": cert,
        "tls_key_file": key,
        "overload_lag_s": 60,
    }
    trusting = grpc.ssl_channel_credentials(cert.read_bytes())
    with throwaway_stack(settings=settings) as stack:
        async with Crowd(stack) as crowd:
            players = [crowd.device(), crowd.device()]
            for player in players:
                with pytest.raises(Refused, match="UNAVAILABLE"):
                    await player.GetServerConfig()
                await player.channel.close()
                player.channel = grpc.aio.secure_channel(stack.status().grpc, trusting)
                player.session = (await player.SignInAsGuest()).session
                await player.watch()
            await crowd.quick_match(FEE, players=players)
            await asyncio.gather(*(player.play_out() for player in players))
            await players[0].feed.settlement()
        sessions = servers.admin_sql(
            "SELECT DISTINCT usename, ssl FROM pg_stat_activity JOIN pg_stat_ssl USING (pid) "
            "WHERE starts_with(application_name, 'cardclash-')"
        )
    assert [session.ssl for session in sessions] == [True] * 4


async def test_the_system_s_authorities_and_channel_binding_can_be_required(
    servers, ours, monkeypatch
):
    monkeypatch.setenv("SSL_CERT_FILE", str(ours[0]))
    options = "sslrootcert=system&channel_binding=require&connect_timeout=60&keepalives=1"
    # As the administrator, since another test's stack gives the services' roles new passwords.
    db = Database(f"{servers.admin_database_url}?{options}", "wallet", 1)
    assert await db.value(select(1)) == 1
    await db.close()


async def test_postgresql_with_another_authority_s_certificate_is_refused(servers, tmp_path):
    stranger, _ = make_certificate(tmp_path)
    db = Database(verified(servers.database_url("wallet"), stranger), "wallet", 1)
    with pytest.raises(UnavailableError) as caught:
        await db.value(select(1))
    assert "certificate verify failed" in str(caught.value.__cause__)


@pytest.mark.parametrize("server", ["with another certificate", "without TLS"])
async def test_nats_is_refused_unless_it_has_the_trusted_certificate(
    servers, nats_url, tmp_path, server
):
    url = servers.nats_url("wallet") if server == "without TLS" else nats_url
    settings = Settings(nats_url=SecretStr(url), nats_ca_file=make_certificate(tmp_path)[0])
    bus = Bus("wallet")
    connecting = asyncio.create_task(bus.connect(settings))

    async def complaint():
        return bus.client.last_error or connecting.done()

    await eventually(complaint)
    assert not bus.client.is_connected
    connecting.cancel()
    with suppress(asyncio.CancelledError, SettingsError):
        await connecting
    cause = str(bus.client.last_error)
    assert ("secure" if server == "without TLS" else "CERTIFICATE_VERIFY_FAILED") in cause


async def test_a_percent_encoded_nats_password_logs_in(servers, ours, tmp_path):
    user = {"user": "me@work", "password": "p@ss/w,rd#%41"}
    with nats_with_tls(servers, ours, tmp_path, authorization=user) as (_, address):
        url = "nats://{}:{}@{}".format(*(quote(part, safe="") for part in user.values()), address)
        bus = Bus("wallet")
        connecting = asyncio.create_task(bus.connect(Settings(nats_url=url, nats_ca_file=ours[0])))

        async def outcome():
            return bus.client.last_error or connecting.done()

        assert await eventually(outcome) is True
        assert bus.client.is_connected
        await bus.client.close()


def test_a_frozen_nats_node_is_left_without_waiting_for_it(servers, ours, nats_url, tmp_path):
    async def freeze(node, address):
        bus = Bus("wallet")
        await bus.connect(Settings(nats_url=f"nats://{address}", nats_ca_file=ours[0]))
        bus.client.set_server_pool([nats_url])
        moved = asyncio.Event()
        bus.on_reconnect.append(moved.set)
        node.send_signal(signal.SIGSTOP)
        # Within the time after which matches are void. A polite close of TLS takes 30 s.
        await asyncio.wait_for(moved.wait(), Settings().grace_s)
        assert bus.client.connected_url.geturl() == nats_url
        await bus.client.close()

    with nats_with_tls(servers, ours, tmp_path) as (node, address):
        uvloop.run(freeze(node, address))
