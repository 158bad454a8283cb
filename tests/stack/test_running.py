"""One stack with replicas, looked at and broken while it runs."""

import json
import signal
import stat
import urllib.request
from collections import Counter
from ipaddress import ip_address
from urllib.parse import urlsplit

import grpc
import nats
import psutil
import psycopg
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc

from cardclash_runtime.bus.subjects import SERVICES
from tests.stack.commands import cardclash, refusal, wait_until
from tests.support.stack import ColdStack


@pytest.fixture(scope="module")
def stack():
    with ColdStack({"reveal_pause_s": 0}, replicas={"gateway": 2}) as stack:
        yield stack


def is_serving(address):
    with grpc.insecure_channel(address) as channel:
        answer = health_pb2_grpc.HealthStub(channel).Check(
            health_pb2.HealthCheckRequest(), timeout=30
        )
    return answer.status == health_pb2.HealthCheckResponse.SERVING


def test_status_lists_every_process_and_where_to_reach_it(stack):
    result = cardclash("status", "--json", data_dir=stack.data_dir)
    status = json.loads(result.stdout)
    assert (result.returncode, status["ready"]) == (0, True)
    assert Counter(process["name"] for process in status["processes"]) == Counter(
        ["postgres", "nats", "gateway", *SERVICES]
    )
    gateways = [process for process in status["processes"] if process["name"] == "gateway"]
    assert (status["grpc"], status["web"]) == (gateways[0]["grpc"], gateways[0]["web"])
    assert gateways[0]["grpc"] != gateways[1]["grpc"]
    wait_until(lambda: all(is_serving(gateway["grpc"]) for gateway in gateways))
    for process in status["processes"]:
        assert psutil.Process(process["pid"]).ppid() == status["pid"]
        if process["name"] in SERVICES:
            with urllib.request.urlopen(process["metrics"]) as response:
                assert b"cardclash_" in response.read()


def test_status_prints_no_secret_but_the_auditors_password(stack):
    printed = "".join(
        cardclash("status", *options, data_dir=stack.data_dir).stdout
        for options in ([], ["--json"])
    )
    shown = [file.name for file in stack.data_dir.glob("secrets/*") if file.read_text() in printed]
    assert shown == ["postgres-auditor"]


def test_files_with_secrets_are_for_their_owner_alone(stack):
    patterns = ("secrets/*", "status.json", "nats/*/nats.conf")
    files = [file for pattern in patterns for file in stack.data_dir.glob(pattern)]
    assert {stat.S_IMODE(file.stat().st_mode) for file in files} == {0o600}


def test_everything_listens_on_loopback_only(stack):
    hosts = {
        connection.laddr.ip.removeprefix("::ffff:")
        for process in stack.status().processes
        for connection in psutil.Process(process.pid).net_connections()
        if connection.status == psutil.CONN_LISTEN
    }
    assert hosts
    assert all(ip_address(host).is_loopback for host in hosts)


def test_a_service_gets_the_users_settings_and_only_its_own_secrets(stack):
    for service in SERVICES:
        variables = psutil.Process(stack.process(service).pid).environ()
        assert variables["CARDCLASH_REVEAL_PAUSE_S"] == "0"
        assert urlsplit(variables["CARDCLASH_DATABASE_URL"]).username == f"cardclash_{service}"
        assert urlsplit(variables["CARDCLASH_NATS_URL"]).username == service
        assert ("CARDCLASH_TOKEN_KEYS" in variables) == (service == "gateway")
        assert ("CARDCLASH_MATCH_SEAL_KEYS" in variables) == (service == "match")
        assert ("CARDCLASH_WALLET_SEAL_KEYS" in variables) == (service == "wallet")


def test_commits_are_durable(stack):
    assert stack.sql("SELECT current_setting('fsync'), current_setting('synchronous_commit')") == [
        ("on", "on")
    ]


def test_postgres_wants_the_password(stack):
    with pytest.raises(psycopg.OperationalError, match="password authentication failed"):
        psycopg.connect(stack.admin_database_url, password="guess")


async def test_nats_wants_the_password(stack):
    with pytest.raises(nats.errors.Error, match="Authorization Violation"):
        await nats.connect(
            f"nats://wallet:guess@{stack.process('nats').address}", allow_reconnect=False
        )


def test_a_second_up_is_refused_and_disturbs_nothing(stack):
    before = stack.status()
    line = refusal("up", "--port", "0", data_dir=stack.data_dir)
    assert f"another `cardclash up` (pid {before.pid}) holds {stack.data_dir}" in line
    assert stack.status() == before


def test_migrating_again_changes_nothing(stack):
    tables = "SELECT oid, relname, relacl::text FROM pg_class ORDER BY oid"
    before = stack.admin_sql(tables)
    result = cardclash("migrate", database_url=stack.admin_database_url)
    assert result.stdout.splitlines() == [f"{service} is up to date" for service in SERVICES]
    assert stack.admin_sql(tables) == before


@pytest.mark.parametrize(
    ("name", "number"),
    [
        ("gateway", signal.SIGKILL),
        ("wallet", signal.SIGTERM),
        ("nats", signal.SIGKILL),
        ("postgres", signal.SIGKILL),
    ],
)
def test_a_child_that_ends_comes_back_at_the_same_address(stack, name, number):
    before = stack.process(name)
    stack.restart(name, number=number)
    after = stack.process(name)
    assert after.pid != before.pid
    assert after.restarts > before.restarts
    assert after.model_copy(update={"pid": before.pid, "restarts": before.restarts}) == before
    # The gateway's gRPC health follows its readiness within half a second.
    wait_until(lambda: is_serving(stack.grpc))


def test_a_child_that_is_held_down_stays_down_until_released(stack):
    with stack.held_down("matchmaker"):
        result = cardclash("status", "--json", data_dir=stack.data_dir)
        assert (result.returncode, json.loads(result.stdout)["ready"]) == (1, False)
        assert not any("cardclash_matchmaker" in p.cmdline() for p in children_of_up(stack))
    stack.wait_until_ready()


def test_a_frozen_child_is_not_ready(stack):
    with stack.frozen("gateway", 2):
        not_ready = [p.label for p in stack.status(probe=True).processes if not p.ready]
    assert not_ready == ["gateway-2"]
    stack.wait_until_ready()


def children_of_up(stack):
    return psutil.Process(stack.status().pid).children()
