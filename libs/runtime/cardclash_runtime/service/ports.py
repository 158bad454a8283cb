"""Opens the port that a setting names."""

import socket

from cardclash_runtime.settings import SettingsError, host_port, variable


def listen(setting: str, address: str) -> socket.socket:
    """The host [::] means every address: IPv4 and IPv6, or IPv4 on a kernel without IPv6."""
    host, port = host_port(address)
    if host == "::" and not socket.has_dualstack_ipv6():
        host = "0.0.0.0"
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, dualstack_ipv6=host == "::")
    except OSError as error:
        raise cannot_listen(setting, address, error.strerror) from None


def cannot_listen(field: str, address: str, cause: str | None) -> SettingsError:
    return SettingsError(f"{variable(field)}: cannot listen on {address}: {cause}")
