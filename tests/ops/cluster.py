"""A real Kubernetes control plane on loopback. It has no node, so pods are made and never run."""

import json
import os
import re
import secrets
import subprocess
from contextlib import ExitStack

from cardclash_stack.ports import Ports
from tests.ops.tools import ROOT, installed, run
from tests.security.test_tls import make_certificate
from tests.stack.commands import wait_until

CONTROLLERS = "deployment,replicaset,statefulset,job,serviceaccount,horizontalpodautoscaling"


def kubectl_blocks(page):
    """The blocks of a manual's page that start with kubectl, in order."""
    text = (ROOT / f"docs/operators/{page}.md").read_text()
    return re.findall(r"(?s)```sh\n( *kubectl .*?)```", text)


class Cluster(ExitStack):
    def __init__(self, folder):
        super().__init__()
        self._folder = folder
        # Nothing of the developer's, whose own cluster must stay out of reach.
        self._variables = {
            "PATH": os.environ["PATH"],
            "HOME": str(folder),
            "KUBECONFIG": str(folder / "kubeconfig"),
        }

    def start(self):
        folder, ports = self._folder, self.enter_context(Ports())
        etcd, peers = (f"http://127.0.0.1:{ports.reserve()}" for _ in range(2))
        port, token = ports.reserve(), secrets.token_hex()
        cert, key = make_certificate(folder)
        (folder / "tokens.csv").write_text(f"{token},operator,1,system:masters\n")
        server = {"server": f"https://127.0.0.1:{port}", "certificate-authority": str(cert)}
        config = {
            "clusters": [{"name": "test", "cluster": server}],
            "users": [{"name": "test", "user": {"token": token}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
            "current-context": "test",
        }
        (folder / "kubeconfig").write_text(json.dumps(config))
        self._spawn(
            "etcd",
            data_dir=folder / "etcd",
            listen_client_urls=etcd,
            advertise_client_urls=etcd,
            listen_peer_urls=peers,
        )
        self._spawn(
            "kube-apiserver",
            etcd_servers=etcd,
            # It needs a later etcd than conda-forge has.
            watch_cache="false",
            bind_address="127.0.0.1",
            secure_port=port,
            advertise_address="::1",
            endpoint_reconciler_type="none",
            service_cluster_ip_range="fd00::/108",
            tls_cert_file=cert,
            tls_private_key_file=key,
            token_auth_file=folder / "tokens.csv",
            authorization_mode="RBAC",
            service_account_issuer="test",
            service_account_key_file=cert,
            service_account_signing_key_file=key,
        )
        wait_until(lambda: self.attempt("kubectl get --raw /readyz").returncode == 0, 180)
        self._spawn(
            "kube-controller-manager",
            kubeconfig=folder / "kubeconfig",
            controllers=CONTROLLERS,
            horizontal_pod_autoscaler_sync_period="1s",
            leader_elect="false",
            secure_port=0,
        )
        return self

    def attempt(self, script, cwd=None):
        options = {"env": self._variables, "cwd": cwd, "capture_output": True, "text": True}
        return subprocess.run(["sh", "-ec", script], **options)

    def run(self, script, cwd=None):
        """Returns the warnings."""
        result = self.attempt(script, cwd)
        assert result.returncode == 0, result.stderr
        return result.stderr

    def get(self, kind):
        command = installed("kubectl"), "-n", "cardclash", "get", kind, "--output=json"
        found = json.loads(run(*command, env=self._variables))["items"]
        return {each["metadata"]["name"]: each for each in found}

    def _spawn(self, name, **flags):
        arguments = [f"--{flag.replace('_', '-')}={value}" for flag, value in flags.items()]
        with (self._folder / f"{name}.log").open("wb") as log:
            command = [installed(name), *arguments]
            process = subprocess.Popen(command, env=self._variables, stdout=log, stderr=log)
        self.enter_context(process)
        self.callback(process.kill)
