"""The manual's own kubectl commands, against a real API server and its controllers."""

import io
import re
import shutil
import tarfile
from collections import Counter

import pytest
import yaml

from cardclash_match.main import _WRITERS
from cardclash_match.records.access import CONNECTIONS
from cardclash_ops.backup import _LOCKS
from cardclash_runtime.bus.subjects import SERVICES
from tests.ops.cluster import Cluster, kubectl_blocks
from tests.ops.deployment import make_secrets
from tests.ops.test_files import objects
from tests.ops.tools import DEPLOY, ROOT
from tests.release.releases import RELEASES
from tests.stack.commands import wait_until

INSTALL, AUTOSCALE = kubectl_blocks("deploy")
UPGRADE, KEEP_REPLICAS = kubectl_blocks("upgrading")
INSTALLED = {"gateway": 3, "matchmaker": 2, "match": 2, "wallet": 2}
AUTOSCALERS = {
    each["spec"]["scaleTargetRef"]["name"]: each["spec"]
    for each in yaml.safe_load_all((DEPLOY / "kubernetes/autoscalers.yaml").read_text())
}


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("cluster")) as cluster:
        yield cluster.start()


@pytest.fixture
def clone(cluster, tmp_path):
    """An operator's copy of the repository, and an empty namespace."""
    shutil.copytree(DEPLOY, tmp_path / "deploy", ignore=shutil.ignore_patterns(".env"))
    write_secrets(tmp_path)
    yield tmp_path
    kinds = "hpa,deployments,replicasets,statefulsets,jobs,pods,secrets"
    cluster.run(f"kubectl -n cardclash delete {kinds} --all --wait=false")


def write_secrets(clone):
    urls = re.findall(r"`(\w+_(?:DATABASE|ADMIN)_URL)`", manual())
    secrets = make_secrets() | dict.fromkeys(urls, "postgresql://name:password@host/name")
    (clone / "deploy/.env").write_text("".join(f"{k}={v}\n" for k, v in secrets.items()))


def manual():
    return (ROOT / "docs/operators/deploy.md").read_text()


def set_tag(clone, tag):
    file = clone / "deploy/kustomization.yaml"
    file.write_text(re.sub(r"newTag: .*", f"newTag: {tag}", file.read_text()))


def replicas(cluster):
    return {name: each["spec"]["replicas"] for name, each in cluster.get("deployments").items()}


def pods(cluster, image_ending=""):
    return Counter(
        pod["metadata"]["labels"]["app.kubernetes.io/name"]
        for pod in cluster.get("pods").values()
        if pod["spec"]["containers"][0]["image"].endswith(image_ending)
    )


def test_an_install_an_upgrade_and_the_autoscalers(cluster, clone):
    assert "PodSecurity" not in cluster.run(INSTALL, clone)
    wait_until(lambda: pods(cluster) == INSTALLED | {"nats": 3, "migrate": 1})
    assert cluster.get("services")["gateway"]["spec"]["ipFamilies"] == ["IPv6"]
    unrestricted = cluster.attempt("kubectl -n cardclash run plain --image=plain")
    assert 'violates PodSecurity "restricted' in unrestricted.stderr

    cluster.run("kubectl -n cardclash scale deployment match --replicas 6")
    set_tag(clone, "next")
    assert cluster.run(UPGRADE, clone) == ""
    assert replicas(cluster) == INSTALLED | {"match": 6}
    wait_until(lambda: pods(cluster, ":next").keys() == {*SERVICES, "migrate"})

    cluster.run("kubectl -n cardclash scale deployment gateway match --replicas 1")
    cluster.run(AUTOSCALE, clone)
    wait_until(lambda: replicas(cluster) == INSTALLED)


def test_the_first_upgrade_from_the_first_release_keeps_the_scale(cluster, clone):
    old = clone / "old"
    with tarfile.open(fileobj=io.BytesIO(RELEASES[0].archive("deploy"))) as archive:
        for member in archive:
            if member.isfile():
                (file := old / "deploy" / member.name).parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(archive.extractfile(member).read())
    write_secrets(old)
    cluster.run(re.sub(r".* scale .*", "", INSTALL), old)
    cluster.run("kubectl -n cardclash scale deployment gateway --replicas 6")

    cluster.run(KEEP_REPLICAS + UPGRADE, clone)
    assert replicas(cluster) == {"gateway": 6, "matchmaker": 2, "match": 3, "wallet": 2}


def test_an_autoscaler_drains_one_worker_at_a_time():
    pod = objects("Deployment")["match"]["spec"]["template"]["spec"]
    [policy] = AUTOSCALERS["match"]["behavior"]["scaleDown"]["policies"]
    assert policy["value"] == 1 and policy["periodSeconds"] > pod["terminationGracePeriodSeconds"]


def test_a_rollout_fits_the_connections_that_the_manual_asks_for():
    maps, each = objects("ConfigMap"), {}
    for name, deployment in objects("Deployment").items():
        [container] = deployment["spec"]["template"]["spec"]["containers"]
        settings = {}
        for source in container["envFrom"]:
            settings |= maps[source["configMapRef"]["name"]]["data"]
        each[name] = int(settings["CARDCLASH_DATABASE_CONNECTIONS"])
    for_sealing = 2
    each["match"] += _WRITERS + CONNECTIONS + for_sealing
    each["wallet"] += for_sealing
    code = [*ROOT.glob("services/**/*.py"), *ROOT.glob("libs/**/*.py")]
    pools = sum(len(re.findall(r"(?<!class )\bDatabase\(", file.read_text())) for file in code)
    assert pools == 4, "count the new pool's connections here"
    # PostgreSQL's reserve, a migration, and a backup's readers, lockers and pg_dump.
    others = 3 + 1 + len(SERVICES) + len(_LOCKS) + 1

    most = INSTALLED | {name: spec["maxReplicas"] for name, spec in AUTOSCALERS.items()}
    rows = [tuple(map(int, row)) for row in re.findall(r"\| (\d+) \| (\d+) \| (\d+)", manual())]
    for counts, (steady, in_rollout, limit) in zip((INSTALLED, most), rows, strict=True):
        assert steady == sum(counts[name] * each[name] for name in SERVICES)
        # A pod that is draining does not count against maxSurge.
        assert in_rollout == 2 * steady <= limit - others
    assert rows[0][2] == 100
