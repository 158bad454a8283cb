"""What `cardclash up` was asked to run."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from cardclash_runtime.bus.subjects import SERVICES
from cardclash_stack.errors import StackError

MAX_REPLICAS = 8
NATS_NODES = (1, 3)


@dataclass(frozen=True)
class Plan:
    # The first gateway's ports. None is the setting's port, and 0 is any free one.
    port: int | None = None
    web_port: int | None = None
    # A service that is left out runs once.
    replicas: Mapping[str, int] = field(default_factory=dict)
    nats_nodes: int = 1
    servers_only: bool = False
    monitoring: bool = False

    def __post_init__(self) -> None:
        for option, port in (("--port", self.port), ("--web-port", self.web_port)):
            if port is not None and not 0 <= port <= 65535:
                raise StackError(f"{option} must be from 0 to 65535, not {port}")
        if self.port and self.port == self.web_port:
            raise StackError("--port and --web-port must differ")
        for service, count in self.replicas.items():
            check_service(service)
            if not 1 <= count <= MAX_REPLICAS:
                raise StackError(f"--replicas: {service} must be 1 to {MAX_REPLICAS}, not {count}")
        if self.nats_nodes not in NATS_NODES:
            raise StackError(f"--nats-nodes must be 1 or 3, not {self.nats_nodes}")


def check_service(name: str) -> None:
    if name not in SERVICES:
        raise StackError(f"there is no service {name!r}: choose from {', '.join(SERVICES)}")


def parse_replicas(text: str) -> dict[str, int]:
    replicas: dict[str, int] = {}
    for item in filter(str.strip, text.split(",")):
        pair = re.fullmatch(r"\s*(\w+)\s*=\s*([0-9]{1,9})\s*", item)
        if pair is None:
            raise StackError(f"--replicas: write it like match=2,gateway=2, not {item!r}")
        if pair[1] in replicas:
            raise StackError(f"--replicas: {pair[1]} is given twice")
        replicas[pair[1]] = int(pair[2])
    return replicas
