"""Opens the port that a setting names."""

import socket

from cardclash_runtime.service.telemetry import cannot_listen
from cardclash_runtime.settings import host_port


def listen(setting: str, address: str) -> socket.socket:
    host, port = host_port(address)
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, dualstack_ipv6=host == "::")
    except OSError as error:
        raise cannot_listen(setting, address, error.strerror) from None
