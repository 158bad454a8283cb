"""The four services as children: their addresses and their environment."""

import os
import sys
from collections.abc import Mapping
from dataclasses import dataclass

from cardclash_runtime.bus.subjects import SERVICES
from cardclash_stack.directory import ADMIN_KEY, DataDirectory
from cardclash_stack.errors import StackError
from cardclash_stack.plan import Plan
from cardclash_stack.ports import LOOPBACK, Ports
from cardclash_stack.settings import Settings
from cardclash_stack.status import Credentials, Process
from cardclash_stack.supervisor import Child, StopRank


@dataclass(frozen=True)
class GatewayAddresses:
    """Where one gateway listens, each as host:port."""

    grpc: str
    web: str
    tls: bool

    @property
    def web_url(self) -> str:
        return f"{'https' if self.tls else 'http'}://{_dialled(self.web)}"


def reserve_gateway_addresses(
    plan: Plan, settings: Settings, ports: Ports
) -> list[GatewayAddresses]:
    if plan.servers_only:
        return []
    grpc_host, grpc_port = _split(settings.grpc_address)
    web_host, web_port = _split(settings.web_address)
    if plan.port is not None:
        grpc_port = plan.port
    grpc_port = ports.reserve(grpc_port, host=grpc_host, advice="; choose another with --port")
    web_is_chosen = plan.web_port is not None or "web_address" in settings.model_fields_set
    if plan.port is not None and not web_is_chosen:
        web_port = _beside(plan.port, ports)
    else:
        if plan.web_port is not None:
            web_port = plan.web_port
        if web_port == grpc_port:
            raise StackError(f"gRPC and the web cannot share port {web_port}; set --web-port")
        web_port = ports.reserve(web_port, host=web_host, advice="; choose another with --web-port")
    pairs = [(grpc_port, web_port)]
    for _ in range(1, plan.replicas.get("gateway", 1)):
        pairs.append((ports.reserve(host=grpc_host), ports.reserve(host=web_host)))
    tls = settings.tls_cert_file is not None
    return [
        GatewayAddresses(f"{grpc_host}:{grpc}", f"{web_host}:{web}", tls) for grpc, web in pairs
    ]


def service_children(
    plan: Plan,
    directory: DataDirectory,
    ports: Ports,
    gateways: list[GatewayAddresses],
    urls: Credentials,
) -> list[Child]:
    if plan.servers_only:
        return []
    inherited = dict(os.environ)
    token_keys = inherited.pop("CARDCLASH_TOKEN_KEYS", "") or directory.secret("token-key")
    admin_keys = f"{inherited.pop('CARDCLASH_ADMIN_KEYS', '')},{directory.secret(ADMIN_KEY)}"
    # Set but empty, it asks for no key.
    seal_keys = {
        service: {name: inherited.pop(name, directory.secret(f"{service}-seal-key"))}
        for service in ("match", "wallet")
        for name in [f"CARDCLASH_{service.upper()}_SEAL_KEYS"]
    }
    inherited["CARDCLASH_PUBLIC_URL"] = inherited.get("CARDCLASH_PUBLIC_URL") or gateways[0].web_url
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
                **seal_keys.get(service, {}),
                "CARDCLASH_DATABASE_URL": urls.database_urls[service],
                "CARDCLASH_NATS_URL": urls.nats_urls[service],
                "CARDCLASH_METRICS_ADDRESS": metrics,
            }
            if service == "match" and urls.archive_url:
                environment["CARDCLASH_ARCHIVE_URL"] = urls.archive_url
            if shared_name := inherited.get("OTEL_SERVICE_NAME", "").strip():
                environment["OTEL_SERVICE_NAME"] = f"{shared_name}-{service}"
            if service == "gateway":
                addresses = gateways[replica - 1]
                process.grpc, process.web = _dialled(addresses.grpc), addresses.web_url
                environment = _for_gateway(environment, addresses, token_keys)
                environment["CARDCLASH_ADMIN_KEYS"] = admin_keys
            # -P keeps a file in the user's working directory from standing in for a module.
            command = [sys.executable, "-P", "-m", f"cardclash_{service}"]
            rank = StopRank.MATCH_WORKER if service == "match" else StopRank.SERVICE
            children.append(Child(process, command, environment, rank))
    return children


def _for_gateway(
    environment: Mapping[str, str], addresses: GatewayAddresses, token_keys: str
) -> dict[str, str]:
    return {
        "CARDCLASH_UNLIMITED_ADDRESSES": "127.0.0.1,::1",
        **environment,
        "CARDCLASH_GRPC_ADDRESS": addresses.grpc,
        "CARDCLASH_WEB_ADDRESS": addresses.web,
        "CARDCLASH_TOKEN_KEYS": token_keys,
    }


def _split(address: str) -> tuple[str, int]:
    """An IPv6 host keeps its brackets, to be joined to another port."""
    host, _, port = address.rpartition(":")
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
    host, port = _split(address)
    return f"{LOOPBACK}:{port}" if host in ("0.0.0.0", "[::]") else address
