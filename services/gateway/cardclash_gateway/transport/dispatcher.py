"""What every call passes through, whatever its transport: limits, the token, and validation."""

import secrets
import time
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import asynccontextmanager, contextmanager
from typing import Any, NamedTuple

import structlog
from google.protobuf.descriptor import MethodDescriptor
from google.protobuf.message import Message

from cardclash_gateway import metrics
from cardclash_gateway.edge.clients import ADMIN_KEY, NOBODY, Addresses, Client
from cardclash_gateway.edge.limits import Limits
from cardclash_gateway.edge.route import Routes, Token
from cardclash_gateway.edge.validation import validate
from cardclash_gateway.identity.model import token_invalid
from cardclash_gateway.identity.revocations import Revocations
from cardclash_gateway.identity.tokens import Tokens
from cardclash_gateway.play.open_streams import OpenStreams
from cardclash_gateway.play.streams import Stream
from cardclash_gateway.transport.status import code_name
from cardclash_runtime.errors import ApiError, UnavailableError
from cardclash_runtime.metrics import BUGS

_MAX_FORWARDED_CHARS = 400
_MAX_TRACE_CHARS = 64

log = structlog.get_logger()


class Call(NamedTuple):
    """What a transport knows of a call."""

    method: MethodDescriptor
    peer_host: str
    headers: Mapping[str, Any]  # by lower-case name


class Dispatcher:
    """Raises nothing but ApiError."""

    def __init__(
        self,
        routes: Routes,
        streams: OpenStreams,
        tokens: Tokens,
        revocations: Revocations,
        limits: Limits,
        addresses: Addresses,
    ) -> None:
        self._routes = routes
        self._streams = streams
        self._tokens = tokens
        self._revocations = revocations
        self._limits = limits
        self._addresses = addresses

    async def unary(self, call: Call, request: Message) -> Message:
        name, trace_id = call.method.name, _trace_id(call)
        started_s = time.perf_counter()
        try:
            with _reported(name, trace_id):
                route = self._routes[type(request)]
                client = self._admit(call, route.token, trace_id)
                validate(request)
                request.DiscardUnknownFields()
                return await route.handle(request, client)
        finally:
            metrics.RPC_TIME.labels(name).observe(time.perf_counter() - started_s)

    @asynccontextmanager
    async def open_stream(self, call: Call) -> AsyncIterator[Stream]:
        name, trace_id = call.method.name, _trace_id(call)
        started_s = time.perf_counter()
        with _reported(name, trace_id):
            client = self._admit(call, Token.REQUIRED, trace_id)
            self._limits.new_streams.spend(client.identity.player_id)
            try:
                async with self._streams.open(client) as stream:
                    metrics.RPC_TIME.labels(name).observe(time.perf_counter() - started_s)
                    yield stream
            except UnavailableError:
                # Retrying through an outage of ours must not use up the way back into a match.
                self._limits.new_streams.give_back(client.identity.player_id)
                raise

    def _admit(self, call: Call, token: Token, trace_id: str) -> Client:
        forwarded_for = call.headers.get("x-forwarded-for", "")[-_MAX_FORWARDED_CHARS:]
        address = self._addresses.of(call.peer_host, forwarded_for)
        self._limits.count_address(address)
        authorization = call.headers.get("authorization", "")
        if token is Token.IGNORED or (token is Token.OPTIONAL and not authorization):
            return Client(NOBODY, address, trace_id)
        if token is Token.REQUIRED_OR_ADMIN_KEY and self._tokens.is_admin_key(authorization):
            return Client(ADMIN_KEY, address, trace_id)
        identity = self._tokens.identify(authorization)
        if identity.session_id in self._revocations:
            raise token_invalid()
        self._limits.count_player(identity.player_id)
        return Client(identity, address, trace_id)


def _trace_id(call: Call) -> str:
    return str(call.headers.get("x-request-id", "")[:_MAX_TRACE_CHARS] or secrets.token_hex(8))


@contextmanager
def _reported(method: str, trace_id: str) -> Iterator[None]:
    """Counts and logs how the call ends, and turns a bug into INTERNAL."""
    code = "CANCELLED"
    try:
        yield
        code = "OK"
    except ApiError as error:
        code = code_name(error.reason)
        metrics.REFUSALS.labels(error.reason).inc()
        log.info("call refused", method=method, request_id=trace_id, reason=error.reason)
        raise
    except Exception as error:
        code = "INTERNAL"
        BUGS.inc()
        log.exception("a call failed", method=method, request_id=trace_id)
        raise ApiError("INTERNAL", f"the server has a bug; quote request {trace_id}") from error
    finally:
        metrics.RPCS.labels(method, code).inc()
