"""Listens on the web port, in the gateway's own event loop."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager

import uvicorn

from cardclash_gateway.settings import GatewaySettings
from cardclash_gateway.transport.dispatcher import Dispatcher
from cardclash_gateway.transport.http.app import App
from cardclash_gateway.transport.http.connection import IDLE_S, connection_class
from cardclash_gateway.transport.http.files import Files
from cardclash_gateway.transport.http.rpc import Rpc
from cardclash_gateway.transport.ports import listen
from cardclash_runtime.settings import SettingsError, variable


class _Uvicorn(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """The service has the signals."""
        yield


class WebServer:
    def __init__(self, settings: GatewaySettings, dispatcher: Dispatcher) -> None:
        app = App(Rpc(dispatcher, settings.max_message_bytes), Files(), settings.cors_origins)
        config = uvicorn.Config(
            app,
            interface="asgi3",
            http=connection_class(settings.heartbeat_s),
            ws="none",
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
        self._listener = listen("web_address", settings.web_address)
        self._stopped = asyncio.Event()

    async def run(self) -> None:
        await self._server.serve([self._listener])
        self._stopped.set()

    async def stop(self) -> None:
        """Refuse new connections, and return once the open calls have ended."""
        self._server.should_exit = True
        await self._stopped.wait()
