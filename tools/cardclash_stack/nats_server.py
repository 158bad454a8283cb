"""The stack's own NATS: one server or a cluster, with JetStream and one user for each service."""

import json
import socket
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import urlsplit

from cardclash_runtime.bus.subjects import PERMISSIONS
from cardclash_stack.directory import DataDirectory, write_private
from cardclash_stack.errors import StackError
from cardclash_stack.ports import LOOPBACK, Ports
from cardclash_stack.status import Process
from cardclash_stack.supervisor import Child, StopRank, Supervisor

CONNECT_TIMEOUT_S = 3
DEFAULT_PORT = 4222
# By default a silent client keeps its share of calls, and a silent node its routes, for minutes.
PINGS = {"ping_interval": "2s", "ping_max": 2}


def start_nats(
    supervisor: Supervisor, directory: DataDirectory, program: Path, ports: Ports, nodes: int
) -> list[Child]:
    children = nats_children(directory, program, ports, [LOOPBACK] * nodes)
    for child in children:
        supervisor.start(child)
    return children


def nats_children(
    directory: DataDirectory, program: Path, ports: Ports, hosts: Sequence[str]
) -> list[Child]:
    """One node to listen at each of `hosts`."""
    routes = [f"{host}:{ports.reserve()}" for host in hosts] if len(hosts) > 1 else []
    children = []
    for node, host in enumerate(hosts, 1):
        address, monitor = (f"{host}:{ports.reserve()}" for _ in range(2))
        # A lone server's store is no use to a cluster, and PostgreSQL has all that matters in it.
        home = directory.path / "nats" / f"{node}-of-{len(hosts)}"
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        config = {
            "server_name": f"nats-{node}",
            "listen": address,
            "http": monitor,
            "jetstream": {"store_dir": str(home)},
            "authorization": {"users": [_user(directory, service) for service in PERMISSIONS]},
            **PINGS,
        }
        if routes:
            config["cluster"] = _cluster(directory, routes[node - 1], routes)
        # The server's parser knows no \u escapes.
        write_private(home / "nats.conf", json.dumps(config, indent=2, ensure_ascii=False))
        # After a restart, 2.9's full check calls an idle consumer stale until it gets a message.
        health = f"http://{monitor}/healthz?js-server-only=true"
        process = Process(name="nats", replica=node, address=address, health=health)
        command: list[str | Path] = [program, "--config", home / "nats.conf"]
        children.append(Child(process, command, {}, StopRank.SERVER))
    return children


def nats_url(directory: DataDirectory, nodes: Sequence[Child], service: str) -> str:
    password = _password(directory, service)
    return ",".join(f"nats://{service}:{password}@{node.process.address}" for node in nodes)


def check_reachable(urls: str) -> None:
    """The services would wait for an absent server for ever, which is no answer to a typo."""
    for url in urls.split(","):
        parts = urlsplit(url.strip())
        try:
            address = (parts.hostname, parts.port or DEFAULT_PORT)
            socket.create_connection(address, CONNECT_TIMEOUT_S).close()
            return
        except (OSError, ValueError) as error:
            failure = f"{parts.netloc.rpartition('@')[2]}: {error}"
    raise StackError(f"CARDCLASH_NATS_URL: cannot reach {failure}")


def _password(directory: DataDirectory, user: str) -> str:
    return directory.secret(f"nats-{user}")


def _user(directory: DataDirectory, service: str) -> dict[str, object]:
    allowed = PERMISSIONS[service]
    return {
        "user": service,
        "password": _password(directory, service),
        "permissions": {
            "publish": list(allowed.publish),
            "subscribe": list(allowed.subscribe),
            "allow_responses": allowed.answers_calls,
        },
    }


def _cluster(directory: DataDirectory, own_route: str, routes: list[str]) -> dict[str, object]:
    password = _password(directory, "route")
    return {
        "name": "cardclash",
        "listen": own_route,
        "authorization": {"user": "route", "password": password},
        "routes": [f"nats://route:{password}@{route}" for route in routes if route != own_route],
    }
