"""Runs what the Compose file describes, without a container engine.

Commands and variables come from the Dockerfile and from `docker-compose config`. Only host names,
ports and mounted paths are replaced. PostgreSQL is a local server, emptied and given init.sql.
"""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path
from urllib.parse import urlsplit

import psycopg

from cardclash_runtime.bus.subjects import SERVICES
from cardclash_stack.ports import Ports
from cardclash_stack.programs import NATS_SERVER, PG_DUMP, environment_for
from tests.ops.tools import DEPLOY, get, installed, packaged, run
from tests.stack.commands import wait_until

DOCKERFILE = (DEPLOY / "Dockerfile").read_text()
# What an operator might add to settings.env: quick matches, for many accounts from one address.
TUNING = {
    "CARDCLASH_REVEAL_PAUSE_S": "0",
    "CARDCLASH_SWEEP_S": "1",
    "CARDCLASH_DATABASE_CONNECTIONS": "2",  # as on Kubernetes
    "CARDCLASH_UNLIMITED_ADDRESSES": "127.0.0.1",
}


def make_secrets():
    return dict(line.split("=") for line in run(DEPLOY / "make-secrets").splitlines())


def compose_config(secrets):
    options = f"--file={DEPLOY}/compose.yaml", f"--env-file={os.devnull}", "--profile=tools"
    return subprocess.run(
        [installed("docker-compose"), *options, "config", "--format=json"],
        env=secrets,
        capture_output=True,
        text=True,
    )


class Deployment(ExitStack):
    def __init__(self, servers, folder):
        super().__init__()
        self.folder = folder
        self._admin = urlsplit(servers.admin_database_url)
        self.secrets = make_secrets() | {"POSTGRES_PASSWORD": self._admin.password}
        self.services = json.loads(compose_config(self.secrets).stdout)["services"]
        self._ports = self.enter_context(Ports())
        self._hosts = {"@postgres:5432": f"@127.0.0.1:{self._admin.port}"}

    def sql(self, database, query):
        with psycopg.connect(self.admin_url(database), autocommit=True) as connection:
            cursor = connection.execute(query)
            return cursor.fetchall() if cursor.description else []

    def admin_url(self, database):
        return self._admin._replace(path=f"/{database}").geturl()

    def initialise_postgres(self, administrator_url=None):
        for service in SERVICES:
            self.sql("postgres", f"DROP DATABASE IF EXISTS {service} WITH (FORCE)")
            self.sql("postgres", f"DROP SCHEMA IF EXISTS {service} CASCADE")
        self.sql(
            "postgres", f"DROP ROLE cardclash_auditor, cardclash_{', cardclash_'.join(SERVICES)}"
        )
        postgres = self.services["postgres"]
        [script] = [v["source"] for v in postgres["volumes"] if "initdb.d" in v["target"]]
        psql = packaged(PG_DUMP).with_name("psql")
        variables = environment_for(psql) | postgres["environment"]
        run(psql, "--file", script, administrator_url or self.admin_url("postgres"), env=variables)

    def start_nats(self):
        nats = self.services["nats"]
        [mount] = [volume for volume in nats["volumes"] if volume["type"] == "bind"]
        copy = shutil.copytree(mount["source"], self.folder / "nats")
        config, ports = self._on_loopback((copy / "nats.conf").read_text())
        (copy / "nats.conf").write_text(config.replace("/data", f'"{self.folder}/data"'))
        self._hosts["@nats:4222"] = f"@{ports['4222']}"
        arguments = [word.replace(mount["target"], str(copy)) for word in nats["command"][1:]]
        self._spawn("nats", [packaged(NATS_SERVER), *arguments], nats["environment"])
        wait_until(lambda: get(f"http://{ports['8222']}/healthz")[0] == 200)

    def run_once(self, name, *arguments):
        """As `docker compose run`."""
        command, variables, _ = self._container(name, arguments)
        return run(*command, env=variables, cwd=self.folder)

    def start_services(self):
        """One more replica of each, by name. Each process has `ports`, by the container's port."""
        started = {}
        for name in SERVICES:
            command, variables, ports = self._container(name)
            started[name] = self._spawn(name, command, variables)
            started[name].ports = ports
        for process in started.values():
            wait_until(lambda p=process: get(f"http://{p.ports['9464']}/readyz")[0] == 200)
        return started

    def passes_health_check(self, name, process):
        _, _, *arguments = self.services[name]["healthcheck"]["test"]
        here = [word.replace("127.0.0.1:9464", process.ports["9464"]) for word in arguments]
        return subprocess.run([sys.executable, *here], env={}).returncode == 0

    def _container(self, name, arguments=()):
        image, ports = self._on_loopback(DOCKERFILE)
        variables = dict(re.findall(r"(?m)^ENV (\w+)=(.*)", image))
        variables["PATH"] = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
        variables["HOME"] = os.environ.get("HOME", "/")
        for variable, value in self.services[name]["environment"].items():
            variables[variable] = re.sub(r"@\w+:\d+", lambda host: self._hosts[host[0]], value)
        entry_point = json.loads(re.search(r"(?m)^ENTRYPOINT (.*)", image)[1])
        command = [*entry_point, *(arguments or self.services[name]["command"])]
        return command, variables | TUNING, ports

    def _on_loopback(self, text):
        pattern = r"(?:0\.0\.0\.0|\[::]):(\d+)"
        ports = {port: f"127.0.0.1:{self._ports.reserve()}" for port in re.findall(pattern, text)}
        return re.sub(pattern, lambda found: ports[found[1]], text), ports

    def _spawn(self, name, command, variables):
        with (self.folder / f"{name}.log").open("ab") as log:
            process = subprocess.Popen(command, env=variables, stdout=log, stderr=log)
        self.enter_context(process)
        self.callback(process.send_signal, signal.SIGKILL)
        return process
