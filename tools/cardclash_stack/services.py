"""The four services as children: their addresses and their environment."""

import os
import sys
from collections.abc import Mapping
from dataclasses import dataclass

from cardclash_runtime.settings import Settings

from cardclash_stack.directory import DataDirectory
from cardclash_stack.errors import StackError
from cardclash_stack.plan import SERVICES, Plan
from cardclash_stack.ports import LOOPBACK, Ports
from cardclash_stack.status import Credentials, Process
from cardclash_stack.supervisor import Child, StopRank

GRPC_PORT = 50051
WEB_PORT = 8080


@dataclass(frozen=True)
class Door:
    """Where one gateway listens, each as host:port."""

    grpc: str
    web: str


def reserve_doors(plan: Plan, settings: Settings, ports: Ports) -> list[Door]:
    if plan.servers_only:
        return []
    grpc_host, grpc_port = _chosen(settings, "grpc_address", GRPC_PORT)
    web_host, web_port = _chosen(settings, "web_address", WEB_PORT)
    if plan.port is not None:
        grpc_port = plan.port
    grpc_port = ports.reserve(grpc_port, host=grpc_host, advice="; choose another with --port")
    if plan.web_port is None and plan.port is not None and not _is_set(settings, "web_address"):
        web_port = _beside(plan.port, ports)
    else:
        if plan.web_port is not None:
            web_port = plan.web_port
        if web_port == grpc_port:
            raise StackError(f"gRPC and the web cannot share port {web_port}; set --web-port")
        web_port = ports.reserve(web_port, host=web_host, advice="; choose another with --web-port")
    doors = [Door(f"{grpc_host}:{grpc_port}", f"{web_host}:{web_port}")]
    for _ in range(1, plan.replicas.get("gateway", 1)):
        doors.append(Door(*(f"{h}:{ports.reserve(host=h)}" for h in (grpc_host, web_host))))
    return doors


def service_children(
    plan: Plan, directory: DataDirectory, ports: Ports, doors: list[Door], urls: Credentials
) -> list[Child]:
    if plan.servers_only:
        return []
    inherited = dict(os.environ)
    token_keys = inherited.pop("CARDCLASH_TOKEN_KEYS", "") or directory.secret("token-key")
    if plan.nats_nodes > 1:
        inherited.setdefault("CARDCLASH_NATS_STREAM_REPLICAS", str(plan.nats_nodes))
    children = []
    for service in SERVICES:
        for replica in range(1, plan.replicas.get(service, 1) + 1):
            metrics = f"{LOOPBACK}:{ports.reserve()}"
            process = Process(
                name=service,
                replica=replica,
                metrics=f"http://{metrics}/metrics",
                health=f"http://{metrics}/readyz",
            )
            environment = {
                **inherited,
                "CARDCLASH_DATABASE_URL": urls.database_urls[service],
                "CARDCLASH_NATS_URL": urls.nats_urls[service],
                "CARDCLASH_METRICS_ADDRESS": metrics,
            }
            if service == "gateway":
                door = doors[replica - 1]
                process.grpc, process.web = _dialled(door.grpc), f"http://{_dialled(door.web)}"
                environment = _for_gateway(environment, door, doors[0], token_keys)
            # -P keeps a file in the user's working directory from standing in for a module.
            command = [sys.executable, "-P", "-m", f"cardclash_{service}"]
            rank = StopRank.MATCH_WORKER if service == "match" else StopRank.SERVICE
            children.append(Child(process, command, environment, rank))
    return children


def _for_gateway(
    environment: Mapping[str, str], door: Door, first: Door, token_keys: str
) -> dict[str, str]:
    return {
        "CARDCLASH_PUBLIC_URL": f"http://{_dialled(first.web)}",
        "CARDCLASH_UNLIMITED_ADDRESSES": "127.0.0.1,::1",
        **environment,
        "CARDCLASH_GRPC_ADDRESS": door.grpc,
        "CARDCLASH_WEB_ADDRESS": door.web,
        "CARDCLASH_TOKEN_KEYS": token_keys,
    }


def _is_set(settings: Settings, name: str) -> bool:
    return name in settings.model_fields_set


def _chosen(settings: Settings, name: str, default_port: int) -> tuple[str, int]:
    """The stack stays on loopback unless the user set the address."""
    if not _is_set(settings, name):
        return LOOPBACK, default_port
    host, _, port = str(getattr(settings, name)).rpartition(":")
    return host, int(port)


def _beside(grpc_port: int, ports: Ports) -> int:
    if grpc_port in (0, 65535):
        return ports.reserve()
    try:
        return ports.reserve(grpc_port + 1)
    except StackError:
        return ports.reserve()


def _dialled(address: str) -> str:
    """The address at which a client on this machine reaches a listener."""
    host, _, port = address.rpartition(":")
    return f"{LOOPBACK}:{port}" if host in ("0.0.0.0", "[::]") else address
