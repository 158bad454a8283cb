"""One client's own connection, to whichever gateway answers."""

import asyncio
import re
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import grpc

from cardclash.tls import Tls

StubT = TypeVar("StubT")

_ADDRESS = re.compile(r"(?P<host>\[[0-9A-Fa-f:.]+\]|[\w.-]+):(?P<port>[0-9]{1,5})")
_LOOPBACK = re.compile(r"localhost|127\.[0-9.]+|\[::1\]")
_OPTIONS = (
    # Without it, channels to one address share a connection, and so its fate and its gateway.
    ("grpc.use_local_subchannel_pool", 1),
    # Retrying is ours, and these three cost CPU on every call.
    ("grpc.enable_retries", 0),
    ("grpc.enable_channelz", 0),
    ("grpc.http2.bdp_probe", 0),
)


class Connection:
    def __init__(self, address: str, channel: grpc.aio.Channel) -> None:
        self.address = address
        self.channel = channel
        self.closed = False
        self.has_stream = False
        self._stubs: dict[object, Any] = {}

    def stub(self, make: Callable[..., StubT]) -> StubT:
        if make not in self._stubs:
            self._stubs[make] = make(self.channel)
        stub: StubT = self._stubs[make]
        return stub


class Gateways:
    def __init__(self, addresses: str | Sequence[str], tls: Tls | None) -> None:
        listed = addresses.split(",") if isinstance(addresses, str) else addresses
        self.addresses = [_checked(address.strip()) for address in listed]
        if not self.addresses:
            raise ValueError("a client needs at least one gateway's address")
        self._credentials = tls.credentials() if tls else None
        self._server_name = tls.server_name if tls else None
        self._index = 0
        self._connection: Connection | None = None

    @property
    def address(self) -> str:
        return self.addresses[self._index]

    def connection(self) -> Connection:
        if self._connection is None:
            self._connection = Connection(self.address, self._dial(self.address))
        return self._connection

    async def fail_over(self, failed: Connection) -> None:
        """Many calls may report one failure: only the first moves on to the next gateway."""
        if failed is self._connection:
            self._index = (self._index + 1) % len(self.addresses)
            await self.close()

    async def close(self) -> None:
        if connection := self._connection:
            self._connection, connection.closed = None, True
            await connection.channel.close()

    def _dial(self, address: str) -> grpc.aio.Channel:
        options: list[tuple[str, int | str]] = list(_OPTIONS)
        if _LOOPBACK.fullmatch(address.rpartition(":")[0]):
            options.append(("grpc.enable_http_proxy", 0))
        if self._server_name:
            options.append(("grpc.ssl_target_name_override", self._server_name))
        if self._credentials:
            return grpc.aio.secure_channel(address, self._credentials, options)
        return grpc.aio.insecure_channel(address, options)


def task_is_cancelled() -> bool:
    """gRPC raises CancelledError also when only the call was cancelled, as by closing a channel."""
    task = asyncio.current_task()
    return task is not None and task.cancelling() > 0


def _checked(address: str) -> str:
    parts = _ADDRESS.fullmatch(address)
    if not parts or not 0 < int(parts["port"]) <= 65535:
        raise ValueError(f"a gateway's address is HOST:PORT, not {address!r}")
    return address
