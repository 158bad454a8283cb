"""nats-py's client, mended where it crashes, hangs or misreads a URL. Each mend has a test."""

from contextlib import suppress
from typing import Any
from urllib.parse import unquote

import nats.aio.client
import nats.errors
from nats.aio.transport import TcpTransport


class Client(nats.aio.client.Client):
    async def publish(
        self,
        subject: str,
        payload: bytes = b"",
        reply: str = "",
        headers: dict[str, str] | None = None,
    ) -> None:
        try:
            await super().publish(subject, payload, reply, headers)
        except (RuntimeError, OSError) as error:
            # Until nats-py notices that its socket is gone it writes to it, and uvloop raises.
            raise nats.errors.ConnectionReconnectingError from error

    async def subscribe_again(self) -> None:
        """nats-py keeps a subscription that the server has denied. The server ignores repeats."""
        for subscription in list(self._subs.values()):
            with suppress(RuntimeError, OSError):
                await self._send_subscribe(subscription)

    async def _attempt_reconnect(self) -> None:
        # nats-py would first wait for a dead server to take what is unsent, and to end its TLS.
        tcp = self._transport
        if isinstance(tcp, TcpTransport) and (writer := tcp._io_writer):  # noqa: SLF001
            writer.transport.abort()
        await super()._attempt_reconnect()

    def _setup_server_pool(self, connect_url: Any) -> None:
        super()._setup_server_pool(connect_url)
        for server in self._server_pool:
            if server.url_credentials:
                user, password = server.url_credentials
                server.url_credentials = unquote(user), password and unquote(password)
