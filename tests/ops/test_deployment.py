"""The Compose file's services, with a database each: an upgrade, and a backup and restore."""

import asyncio
import time

import pytest

from cardclash import Mode
from cardclash_bench import Crowd, Load
from cardclash_ops import backup
from cardclash_runtime.bus.subjects import SERVICES
from cardclash_stack.programs import PG_DUMP
from tests.ops.deployment import Deployment
from tests.ops.tools import answer, packaged
from tests.stack.commands import wait_until
from tests.support.stack import Servers

LOAD = Load(concurrency=8, modes=(Mode.REVEALED, Mode.BLIND), think_s=(0, 0.05))


@pytest.fixture(scope="module")
def deployment(tmp_path_factory):
    with Servers() as servers, Deployment(servers, tmp_path_factory.mktemp("compose")) as made:
        made.initialise_postgres()
        made.start_nats()
        made.run_once("migrate")
        made.running = made.start_services()
        yield made


def grpc(replicas):
    return replicas["gateway"].ports["50051"]


def reconcile(deployment):
    access = {"server": grpc(deployment.running), "token": deployment.secrets["ADMIN_KEYS"]}
    return answer("audit", "reconcile", "--deep", **access)


def test_each_service_has_a_database_of_its_own_and_passes_its_health_check(deployment):
    for service in SERVICES:
        schemas = deployment.sql(service, "SELECT nspname FROM pg_namespace")
        assert {name for (name,) in schemas} & set(SERVICES) == {service}
        may_enter = f"has_database_privilege('cardclash_{service}', datname, 'CONNECT')"
        allowed = deployment.sql(service, f"SELECT datname FROM pg_database WHERE {may_enter}")
        assert {name for (name,) in allowed} & set(SERVICES) == {service}
        assert deployment.passes_health_check(service, deployment.running[service])


async def test_replacing_every_replica_under_load_voids_no_match(deployment):
    old = deployment.running
    new = deployment.running = await asyncio.to_thread(deployment.start_services)
    async with Crowd([grpc(old), grpc(new)], LOAD) as crowd:
        crowd.start()
        await crowd.until_ended(LOAD.concurrency)
        for process in old.values():
            process.terminate()
        assert [await asyncio.to_thread(process.wait) for process in old.values()] == [0] * 4
        await crowd.until_ended(crowd.tally.ended + LOAD.concurrency)
        await crowd.stop()
    assert (crowd.tally.voided, crowd.tally.forfeits, crowd.tally.errors) == (0, 0, 0)


async def test_a_backup_under_load_is_one_cut_and_its_restore_refunds_the_live_matches(
    deployment, monkeypatch
):
    def ids(service, table):
        return {row[0] for row in deployment.sql(service, f"SELECT match_id FROM {table}")}

    def distant(reader, snapshot=backup._snapshot):
        # As if the databases were far apart, so that whole matches would pass between snapshots.
        time.sleep(0.3)
        for service, table, mode in (
            ("matchmaker", "pairings", "ShareLock"),
            ("wallet", "accounts", "ExclusiveLock"),
        ):
            held = f"granted AND relation = '{service}.{table}'::regclass"
            assert (mode,) in deployment.sql(service, f"SELECT mode FROM pg_locks WHERE {held}")
        return snapshot(reader)

    monkeypatch.setattr(backup, "_snapshot", distant)
    urls = {service: deployment.admin_url(service) for service in ("match", *SERVICES)}
    slow = Load(concurrency=2, modes=(Mode.ONE_VS_ONE,), think_s=(2, 3))
    addresses = [grpc(deployment.running)]
    async with Crowd(addresses, LOAD) as crowd, Crowd(addresses, slow) as thinkers:
        thinkers.start()
        await asyncio.to_thread(wait_until, lambda: len(ids("match", "match.live")) == 2)
        crowd.start()
        await crowd.until_ended(LOAD.concurrency)
        await asyncio.to_thread(backup.back_up, urls, deployment.folder / "b", packaged(PG_DUMP))
        # These matches end after the cut, and NATS is left holding their endings.
        await asyncio.gather(crowd.stop(), thinkers.stop())
    assert (crowd.tally.voided, crowd.tally.errors) == (0, 0)
    for process in deployment.running.values():
        process.kill()
        process.wait()

    deployment.initialise_postgres()
    deployment.run_once("backup", "restore", "b")

    pots, ended = ids("wallet", "wallet.pots"), ids("match", "match.endings")
    assert ids("wallet", "wallet.settlements") <= ended <= ids("match", "match.log") <= pots
    under_way = ids("matchmaker", "matchmaker.pairings") - ended
    assert pots - ended <= under_way
    assert ids("match", "match.live")

    deployment.running = deployment.start_services()
    wait_until(lambda: not ids("matchmaker", "matchmaker.pairings"))
    wait_until(lambda: not ids("wallet", "wallet.open_pots"))
    assert ids("wallet", "wallet.ledger WHERE kind = 'refund'") >= under_way
    assert (
        ids("match", "match.results WHERE ending IN ('server_restarted', 'expired')") == under_way
    )
    assert reconcile(deployment)["ok"]
    for service in ("matchmaker", "match", "wallet"):
        assert deployment.sql(service, f"TABLE {service}.set_aside") == []
    logs = "".join(file.read_text() for file in deployment.folder.glob("*.log"))
    assert [name for name, secret in deployment.secrets.items() if secret in logs] == []
