"""Who is calling, and from where."""

import ipaddress
import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple, TypeAlias

from cardclash_proto.bus.v1.calls_pb2 import Caller
from cardclash_runtime.tracing.calls import for_the_bus

Network: TypeAlias = ipaddress.IPv4Network | ipaddress.IPv6Network

_MAX_FORWARDED_HOPS = 8
# Some proxies write the client's port too: 203.0.113.7:51234, [2001:db8::7]:51234.
_WITH_PORT = re.compile(r"(?P<v4>[\d.]+):\d+|\[(?P<v6>.*)\](?::\d+)?")


class Identity(NamedTuple):
    player_id: str
    session_id: str
    name: str


NOBODY = Identity("", "", "")
# Whoever holds one of the admin keys. It has no account.
ADMIN_KEY = Identity("admin-key", "", "")


class KeyRights(NamedTuple):
    """What a caller has by its API key."""

    id: str
    name: str
    scopes: frozenset[str]
    daily_coins: int
    digest: bytes

    @property
    def identity(self) -> Identity:
        return Identity(f"key:{self.name}", "", "")


class Client(NamedTuple):
    identity: Identity
    address: str | None  # what per-address limits count by, or None if it is exempt from them
    request_id: str
    transport: str = ""
    key: KeyRights | None = None
    user_agent: str = ""

    def as_caller(self, connected: bool = False) -> Caller:
        player_id, _, name = self.identity
        return Caller(
            player_id=player_id,
            name=name,
            connected=connected,
            trace_id=self.request_id,
            trace=for_the_bus(),
        )


class Addresses:
    def __init__(self, trusted_proxies: Sequence[Network], unlimited: Sequence[Network]) -> None:
        self._trusted_proxies = trusted_proxies
        self._unlimited = unlimited
        self.of = lru_cache(maxsize=10_000)(self._of)

    def _of(self, peer_host: str, forwarded_for: str) -> str | None:
        hops = [hop.strip() for hop in forwarded_for.split(",")[-_MAX_FORWARDED_HOPS:]]
        address = _parse(peer_host)
        # A client can write anything at the start of the header. Our proxies add to its end.
        while address and hops and any(address in proxies for proxies in self._trusted_proxies):
            if (earlier := _parse(hops.pop())) is None:
                break
            address = earlier
        if address is None:
            return "unknown"
        if any(address in network for network in self._unlimited):
            return None
        # One IPv6 customer has a whole /64.
        return str(
            ipaddress.ip_network((address, 64), strict=False) if address.version == 6 else address
        )


def _parse(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    if found := _WITH_PORT.fullmatch(host):
        host = found["v4"] or found["v6"]
    try:
        address = ipaddress.ip_address(host.partition("%")[0])
    except ValueError:
        return None
    return (address.ipv4_mapped or address) if address.version == 6 else address
