"""nats-py's client, mended where it crashes, hangs or misreads, and able to change node."""

import struct
from collections.abc import Mapping
from contextlib import suppress
from socket import SO_LINGER, SOL_SOCKET
from types import MappingProxyType
from typing import Any, TypeAlias
from urllib.parse import ParseResult, unquote

import nats.aio.client
import nats.errors
from nats.aio.subscription import Subscription
from nats.aio.transport import TcpTransport

Address: TypeAlias = tuple[str | None, int | None]

_NOT_AT_ALL = struct.pack("ii", 1, 0)
# Until nats-py notices that its socket is gone it writes to it, and uvloop raises.
_SOCKET_GONE = RuntimeError, OSError


class Client(nats.aio.client.Client):
    # What the node that it is connected to last said of itself.
    node_info: Mapping[str, Any] = MappingProxyType({})
    _moving_to: Address | None = None

    @property
    def nodes(self) -> list[Address]:
        return [_address(server.uri) for server in self._server_pool]

    async def move_to(self, node: Address) -> None:
        self._moving_to = node
        await self.force_reconnect()

    async def _select_next_server(self) -> None:
        self._server_pool.sort(key=lambda server: _address(server.uri) != self._moving_to)
        self._moving_to = None
        await super()._select_next_server()

    async def _process_connect_init(self) -> None:
        # nats-py reads once more from a connection that it has given up. It would complete half a
        # message of that one with the first bytes of the next.
        self._ps.reset()
        await super()._process_connect_init()

    async def _process_info(self, info: dict[str, Any], initial_connection: bool = False) -> None:
        self.node_info = info
        await super()._process_info(info, initial_connection)

    async def publish(
        self,
        subject: str,
        payload: bytes = b"",
        reply: str = "",
        headers: dict[str, str] | None = None,
    ) -> None:
        try:
            await super().publish(subject, payload, reply, headers)
        except _SOCKET_GONE as error:
            raise nats.errors.ConnectionReconnectingError from error

    async def flush(self, timeout: int = nats.aio.client.DEFAULT_FLUSH_TIMEOUT) -> None:
        try:
            await super().flush(timeout)
        except _SOCKET_GONE as error:
            raise nats.errors.ConnectionReconnectingError from error

    async def _send_subscribe(self, sub: Subscription) -> None:
        with suppress(*_SOCKET_GONE):  # the next connection is told of every subscription
            await super()._send_subscribe(sub)

    async def _send_unsubscribe(self, sid: int, limit: int = 0) -> None:
        with suppress(*_SOCKET_GONE):
            await super()._send_unsubscribe(sid, limit)

    async def subscribe_again(self) -> None:
        """nats-py keeps a subscription that the server has denied. The server ignores repeats."""
        for subscription in list(self._subs.values()):
            await self._send_subscribe(subscription)

    async def set_interest(self, subscription: Subscription, wanted: bool) -> None:
        """Unlike `unsubscribe`, it drops nothing that is on its way. It lasts one connection."""
        sid = subscription._id  # noqa: SLF001
        if self.is_connected and sid in self._subs:
            await (self._send_subscribe(subscription) if wanted else self._send_unsubscribe(sid))

    async def _attempt_reconnect(self) -> None:
        # nats-py would first wait for a dead server to take what is unsent, and to end its TLS.
        tcp = self._transport
        if isinstance(tcp, TcpTransport) and (writer := tcp._io_writer):  # noqa: SLF001
            # A reset, because a farewell would queue behind that too, and the server would go on
            # giving this connection its share of the work.
            with suppress(OSError, AttributeError):  # it may be closed already
                writer.get_extra_info("socket").setsockopt(SOL_SOCKET, SO_LINGER, _NOT_AT_ALL)
            writer.transport.abort()
        await super()._attempt_reconnect()

    def _setup_server_pool(self, connect_url: Any) -> None:
        super()._setup_server_pool(connect_url)
        for server in self._server_pool:
            if server.url_credentials:
                user, password = server.url_credentials
                server.url_credentials = unquote(user), password and unquote(password)


def _address(uri: ParseResult) -> Address:
    return uri.hostname, uri.port
