"""`cardclash up`, but with each process on a host of its own.

It reads the hosts, by process, as a JSON line, and ends with its input.
"""

import json
import os
import select
import sys
from pathlib import Path

from cardclash_runtime.bus.subjects import PERMISSIONS, SERVICES
from cardclash_runtime.settings import load
from cardclash_stack import database, nats_server, postgres
from cardclash_stack.directory import DataDirectory
from cardclash_stack.plan import Plan
from cardclash_stack.ports import LOOPBACK, Ports
from cardclash_stack.programs import NATS_SERVER, POSTGRES, default_cache_dir, find_program
from cardclash_stack.services import GatewayAddresses, service_children
from cardclash_stack.settings import Settings
from cardclash_stack.status import Credentials, Status, write_status
from cardclash_stack.supervisor import Supervisor, supervising
from cardclash_stack.up import TEND_EVERY_S
from tests.chaos.faults import REPLICAS
from tests.chaos.hosts import Host
from tests.chaos.proxy import DATABASE_PORT
from tests.ops.tools import run

GRPC_PORT, WEB_PORT = 50051, 8080


def start(directory, supervisor, ports, hosts):
    def addresses(name):
        return [host.address for label, host in hosts.items() if label.partition("-")[0] == name]

    program = find_program(NATS_SERVER, load(Settings).nats_server_path, default_cache_dir(), print)
    nodes = nats_server.nats_children(directory, program, ports, addresses("nats"))
    for node in nodes:
        if "v2.9." in run(program, "--version"):  # as docs/operators/failures.md says
            with hosts[node.process.label].entered():
                Path("/proc/sys/net/ipv4/tcp_retries2").write_text("4")
        supervisor.start(node)
    program = find_program(
        POSTGRES, None, default_cache_dir(), print, lambda p: postgres.can_open(p, directory)
    )
    # It listens on its host's loopback, and the proxy at the same port of that host's address.
    postgres.start_postgres(supervisor, directory, program, DATABASE_PORT)
    supervisor.wait_until_ready(supervisor.children)
    admin_url = postgres.admin_url(directory, DATABASE_PORT).replace(
        LOOPBACK, *addresses("postgres")
    )
    urls = database.allow_logins(admin_url, directory, [*SERVICES, "auditor"])
    credentials = Credentials(
        admin_database_url=admin_url,
        database_urls=urls,
        nats_urls={user: nats_server.nats_url(directory, nodes, user) for user in PERMISSIONS},
    )
    plan = Plan(replicas=dict.fromkeys(SERVICES, REPLICAS), nats_nodes=len(nodes))
    gateways = [
        GatewayAddresses(f"{address}:{GRPC_PORT}", f"{address}:{WEB_PORT}", tls=False)
        for address in addresses("gateway")
    ]
    for child in service_children(plan, directory, ports, gateways, credentials):
        process, address = child.process, hosts[child.process.label].address
        process.metrics = process.metrics.replace(LOOPBACK, address)
        process.health = process.health.replace(LOOPBACK, address)
        probes = child.environment["CARDCLASH_METRICS_ADDRESS"].replace(LOOPBACK, address)
        child.environment["CARDCLASH_METRICS_ADDRESS"] = probes
        supervisor.start(child)
    supervisor.wait_until_ready(supervisor.children)
    return Status(
        pid=os.getpid(),
        grpc=gateways[0].grpc,
        web=gateways[0].web_url,
        database_url=urls["auditor"],
        processes=[child.process for child in supervisor.children],
        credentials=credentials,
    )


def spawn_on_hosts(supervisor, hosts):
    def spawn(child):
        host = hosts[child.process.label]
        child.environment = {**child.environment, **host.clock_variables}
        with host.entered():
            Supervisor._spawn(supervisor, child)

    supervisor._spawn = spawn


def main(data_dir):
    hosts = {label: Host(*fields) for label, fields in json.loads(sys.stdin.readline()).items()}
    directory = DataDirectory(Path(data_dir))
    with Ports() as ports, supervising(directory) as supervisor:
        spawn_on_hosts(supervisor, hosts)
        status = start(directory, supervisor, ports, hosts)
        write_status(directory, status)
        print("ready", flush=True)
        while not select.select([sys.stdin], [], [], TEND_EVERY_S)[0]:
            if supervisor.tend():
                write_status(directory, status)


if __name__ == "__main__":
    main(*sys.argv[1:])
