"""The gRPC transport, with health and reflection."""

import asyncio
import sys
import time
from collections.abc import AsyncIterator
from contextlib import aclosing, suppress
from functools import partial
from typing import Any, TypeAlias
from urllib.parse import unquote

import grpc
from google.protobuf.descriptor import MethodDescriptor
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from cardclash_gateway import api
from cardclash_gateway.edge import throttle
from cardclash_gateway.edge.validation import parse
from cardclash_gateway.play.commands import Commands
from cardclash_gateway.play.streams import Stream
from cardclash_gateway.settings import GatewaySettings
from cardclash_gateway.transport.dispatcher import Dispatcher, Peer, response_work
from cardclash_gateway.transport.grpc.wake_ups import draining_wake_ups
from cardclash_gateway.transport.grpc.write_lag import WriteLag
from cardclash_gateway.transport.status import code_name, status_of
from cardclash_runtime.errors import ApiError
from cardclash_runtime.service.ports import cannot_listen, listen
from cardclash_runtime.settings import SettingsError, variable

Context: TypeAlias = "grpc.aio.ServicerContext[bytes, bytes]"

_OPTIONS = {
    # A silent client is dropped within 9 s, before the house would take the seat opposite it.
    # Without the second time-out that takes over a minute.
    "grpc.keepalive_time_ms": 5000,
    "grpc.keepalive_timeout_ms": 4000,
    "grpc.http2.ping_timeout_ms": 4000,
    "grpc.http2.max_pings_without_data": 0,
    # Clients may ping too.
    "grpc.keepalive_permit_without_calls": 1,
    "grpc.http2.min_ping_interval_without_data_ms": 1000,
    "grpc.max_concurrent_streams": 1000,
    "grpc.max_connection_idle_ms": 300_000,
    # Messages are small, and both of these cost CPU on each one.
    "grpc.http2.bdp_probe": 0,
    "grpc.enable_channelz": 0,
}


class GrpcServer:
    def __init__(
        self, settings: GatewaySettings, dispatcher: Dispatcher, commands: Commands
    ) -> None:
        self.write_lag = WriteLag()
        self._settings = settings
        self._dispatcher = dispatcher
        self._commands = commands
        options = {**_OPTIONS, "grpc.max_receive_message_length": settings.max_message_bytes}
        # A grpc.aio server takes one new call for each pass through gRPC's queue, which under load
        # is far too few. So several share the port, and Linux spreads the connections over them.
        count = settings.grpc_servers if sys.platform == "linux" else 1
        with draining_wake_ups():
            self._servers = [grpc.aio.server(options=list(options.items())) for _ in range(count)]
        self._health: Any = health.aio.HealthServicer()
        self._names = [service.full_name for service in api.SERVICES]
        self._serving: bool | None = None

    async def start(self) -> None:
        services = [
            grpc.method_handlers_generic_handler(
                service.full_name,
                {method.name: self._handler(method) for method in service.methods},
            )
            for service in api.SERVICES
        ]
        listed = [*self._names, health.SERVICE_NAME, reflection.SERVICE_NAME]
        # Sharing is open to any process, so a second gateway would take the port without an error.
        with listen("grpc_address", self._settings.grpc_address) as alone:
            address = f"{self._settings.grpc_address.rpartition(':')[0]}:{alone.getsockname()[1]}"
        credentials = self._credentials()
        await self.report_health(False)
        for server in self._servers:
            server.add_generic_rpc_handlers(services)
            health_pb2_grpc.add_HealthServicer_to_server(self._health, server)
            reflection.enable_server_reflection(listed, server)
            _bind(server, address, credentials)
            await server.start()

    def _credentials(self) -> grpc.ServerCredentials | None:
        cert_file, key_file = self._settings.tls_cert_file, self._settings.tls_key_file
        if not (cert_file and key_file):
            return None
        try:
            return grpc.ssl_server_credentials([(key_file.read_bytes(), cert_file.read_bytes())])
        except OSError as error:
            raise SettingsError(f"{variable('tls_cert_file')} or its key: {error}") from None

    async def report_health(self, serving: bool) -> None:
        if serving != self._serving:
            self._serving = serving
            statuses = health_pb2.HealthCheckResponse
            for name in ("", *self._names):
                await self._health.set(name, statuses.SERVING if serving else statuses.NOT_SERVING)

    async def stop(self, grace_s: float) -> None:
        """Refuse new calls at once, and give the open ones this long."""
        await self.report_health(False)
        await asyncio.gather(*(server.stop(grace_s) for server in self._servers))

    def _handler(self, method: MethodDescriptor) -> "grpc.RpcMethodHandler[bytes, bytes]":
        # Bytes in and out: gRPC reports a request that it cannot parse as an internal error.
        async def unary(data: bytes, context: Context) -> bytes:
            peer = _peer(context)
            try:
                charge = await self._dispatcher.take_turn(peer, method)
                charge(len(data) * throttle.BYTE)
                response = await self._dispatcher.unary(peer, method, partial(parse, data))
            except ApiError as error:
                _fail(context, error)
                return b""
            data = response.SerializeToString()
            charge(response_work(method, len(data)))
            return data

        async def watch(data: bytes, context: Context) -> None:
            await self._serve_stream(method, context, attached=False)

        async def attach(requests: AsyncIterator[bytes], context: Context) -> None:
            await self._serve_stream(method, context, attached=True)

        async def routed_stream(data: bytes, context: Context) -> None:
            peer = _peer(context)
            try:
                await self._dispatcher.take_turn(peer, method)
                stream = self._dispatcher.routed_stream(peer, method, partial(parse, data))
                with suppress(grpc.aio.BaseError, grpc.aio.InternalError):
                    async with aclosing(stream):
                        async for message in stream:
                            await context.write(message.SerializeToString())
            except ApiError as error:
                _fail(context, error)

        if method.server_streaming and method.containing_service is not api.PLAY:
            return grpc.unary_stream_rpc_method_handler(routed_stream)
        if method.client_streaming:
            return grpc.stream_stream_rpc_method_handler(attach)
        if method.server_streaming:
            return grpc.unary_stream_rpc_method_handler(watch)
        return grpc.unary_unary_rpc_method_handler(unary)

    async def _serve_stream(
        self, method: MethodDescriptor, context: Context, attached: bool
    ) -> None:
        reader, peer = None, _peer(context)
        try:
            await self._dispatcher.take_turn(peer, method)
            async with self._dispatcher.open_stream(peer, method) as stream:
                if attached:
                    reader = asyncio.create_task(self._read_commands(stream, context))
                # A client that has gone shows as a failed write, or as this task's cancellation.
                with suppress(grpc.aio.BaseError, grpc.aio.InternalError):
                    while True:
                        data = (await stream.next()).SerializeToString()
                        began_s = time.monotonic()
                        await context.write(data)
                        self.write_lag.note(time.monotonic() - began_s)
        except ApiError as error:
            _fail(context, error)
        finally:
            if reader:
                reader.cancel()

    async def _read_commands(self, stream: Stream, context: Context) -> None:
        # The end of the requests is never a Leave, and the updates go on.
        with suppress(grpc.aio.BaseError):
            while isinstance(data := await context.read(), bytes) and not stream.closed:
                if rest := self._commands.from_stream(stream, data):
                    await rest()


def _bind(server: grpc.aio.Server, address: str, tls: grpc.ServerCredentials | None) -> None:
    try:
        if tls:
            server.add_secure_port(address, tls)
        else:
            server.add_insecure_port(address)
    except RuntimeError:
        cause = "the port is in use" + (", or the certificate is unusable" if tls else "")
        raise cannot_listen("grpc_address", address, cause) from None


def _peer(context: Context) -> Peer:
    # It reads "ipv4:203.0.113.7:5000" or "ipv6:%5B2001:db8::7%5D:5000".
    host, _, port = context.peer().partition(":")[2].rpartition(":")
    return Peer(unquote(host).strip("[]"), port, dict(context.invocation_metadata() or ()), "grpc")


def _fail(context: Context, error: ApiError) -> None:
    status = status_of(error)
    context.set_code(grpc.StatusCode[code_name(error.reason)])
    context.set_details(status.message)
    context.set_trailing_metadata([("grpc-status-details-bin", status.SerializeToString())])
