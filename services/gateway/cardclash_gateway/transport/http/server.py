"""Listens on the web port, in the gateway's own event loop."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import uvicorn

from cardclash_gateway.play.commands import Commands
from cardclash_gateway.settings import GatewaySettings
from cardclash_gateway.transport.dispatcher import Dispatcher
from cardclash_gateway.transport.http.acceptor import Acceptor
from cardclash_gateway.transport.http.app import App
from cardclash_gateway.transport.http.connection import IDLE_S, Connection
from cardclash_gateway.transport.http.files import Files
from cardclash_gateway.transport.http.frames import Frames
from cardclash_gateway.transport.http.prefix import prefix_of
from cardclash_gateway.transport.http.websocket import WebSockets
from cardclash_runtime.service.ports import listen
from cardclash_runtime.settings import SettingsError, variable

_CHECKED_PER_TURN = 500


class _Uvicorn(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """The service has the signals."""
        yield


class WebServer:
    def __init__(
        self,
        settings: GatewaySettings,
        dispatcher: Dispatcher,
        commands: Commands,
        note_delay: Callable[[float], None],
        page_may_call: Callable[[], str] = str,
    ) -> None:
        most_bytes, origins = settings.max_message_bytes, settings.cors_origins
        sockets = WebSockets(dispatcher, commands, most_bytes)

        def frames(server_state: uvicorn.server.ServerState, **_: object) -> Frames:
            return Frames(sockets.upgrade, most_bytes, server_state.connections)

        upgrade: Any = frames
        config = uvicorn.Config(
            App(dispatcher, settings, Files(settings, page_may_call)),
            interface="asgi3",
            http=Connection,
            ws=upgrade,
            lifespan="off",
            timeout_keep_alive=IDLE_S,
            ssl_certfile=settings.tls_cert_file,
            ssl_keyfile=settings.tls_key_file,
            # The dispatcher decides whose X-Forwarded-For to believe.
            proxy_headers=False,
            server_header=False,
            access_log=False,
            log_config=None,
            # Its warnings are about malformed requests, with which anyone could flood the log.
            log_level="error",
        )
        try:
            config.load()
        except OSError as error:
            raise SettingsError(f"{variable('tls_cert_file')} or its key: {error}") from None
        self._server = _Uvicorn(config)
        self._heartbeat_s = settings.heartbeat_s
        prefix = prefix_of(settings.public_url)
        connection = partial(Connection, origins, prefix, config, self._server.server_state, {})
        listener = listen("web_address", settings.web_address)
        self._acceptor = Acceptor(listener, connection, config.ssl, note_delay)
        self._stopped = asyncio.Event()

    async def run(self) -> None:
        self._acceptor.start()
        await self._server.serve(sockets=[])
        self._stopped.set()

    async def check_connections(self) -> None:
        """All together, since a timer for each would wake the process thousands of times."""
        connections: list[Any] = list(self._server.server_state.connections)
        for number, connection in enumerate(connections, 1):
            connection.check(self._heartbeat_s)
            if number % _CHECKED_PER_TURN == 0:
                await asyncio.sleep(0)

    async def stop(self) -> None:
        """Refuse new connections, and return once the open calls have ended."""
        self._acceptor.close()
        self._server.should_exit = True
        await self._stopped.wait()
