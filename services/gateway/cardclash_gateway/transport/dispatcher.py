"""What every call passes through, whatever its transport: limits, the token, and validation."""

import secrets
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Mapping
from contextlib import asynccontextmanager, contextmanager
from enum import Enum
from typing import Any, NamedTuple

import structlog
from google.protobuf.descriptor import MethodDescriptor
from google.protobuf.message import Message

from cardclash_gateway import metrics
from cardclash_gateway.edge.clients import ADMIN_KEY, NOBODY, Addresses, Visitor
from cardclash_gateway.edge.limits import Limits
from cardclash_gateway.edge.validation import validate
from cardclash_gateway.identity.revocations import Revocations
from cardclash_gateway.identity.tokens import Tokens, token_invalid
from cardclash_gateway.play.open_streams import Hub
from cardclash_gateway.play.streams import Stream
from cardclash_gateway.transport.status import code_name
from cardclash_runtime.errors import ApiError, UnavailableError
from cardclash_runtime.metrics import BUGS

_MAX_FORWARDED_CHARS = 400
_MAX_TRACE_CHARS = 64

log = structlog.get_logger()


class Token(Enum):
    REQUIRED = "required"
    REQUIRED_OR_ADMIN_KEY = "required or admin key"
    OPTIONAL = "optional"
    IGNORED = "ignored"


class Handler(NamedTuple):
    handle: Callable[[Any, Visitor], Awaitable[Message]]
    token: Token = Token.REQUIRED


class Knock(NamedTuple):
    """What a transport knows of a call."""

    method: MethodDescriptor
    peer_host: str
    headers: Mapping[str, Any]  # by lower-case name


class Door:
    """Raises nothing but ApiError."""

    def __init__(
        self,
        handlers: Mapping[type[Message], Handler],
        hub: Hub,
        tokens: Tokens,
        revocations: Revocations,
        limits: Limits,
        addresses: Addresses,
    ) -> None:
        self._handlers = handlers
        self._hub = hub
        self._tokens = tokens
        self._revocations = revocations
        self._limits = limits
        self._addresses = addresses

    async def call(self, knock: Knock, request: Message) -> Message:
        name, trace_id = knock.method.name, _trace_id(knock)
        started_s = time.perf_counter()
        try:
            with _accounted(name, trace_id):
                handler = self._handlers[type(request)]
                visitor = self._admit(knock, handler.token, trace_id)
                validate(request)
                request.DiscardUnknownFields()
                return await handler.handle(request, visitor)
        finally:
            metrics.RPC_TIME.labels(name).observe(time.perf_counter() - started_s)

    @asynccontextmanager
    async def stream(self, knock: Knock) -> AsyncIterator[Stream]:
        name, trace_id = knock.method.name, _trace_id(knock)
        started_s = time.perf_counter()
        with _accounted(name, trace_id):
            visitor = self._admit(knock, Token.REQUIRED, trace_id)
            self._limits.streams.spend(visitor.identity.player_id)
            try:
                async with self._hub.stream(visitor) as stream:
                    metrics.RPC_TIME.labels(name).observe(time.perf_counter() - started_s)
                    yield stream
            except UnavailableError:
                # Retrying through an outage of ours must not use up the way back into a match.
                self._limits.streams.give_back(visitor.identity.player_id)
                raise

    def _admit(self, knock: Knock, token: Token, trace_id: str) -> Visitor:
        forwarded_for = knock.headers.get("x-forwarded-for", "")[-_MAX_FORWARDED_CHARS:]
        address = self._addresses.of(knock.peer_host, forwarded_for)
        self._limits.count_address(address)
        authorization = knock.headers.get("authorization", "")
        if token is Token.IGNORED or (token is Token.OPTIONAL and not authorization):
            return Visitor(NOBODY, address, trace_id)
        if token is Token.REQUIRED_OR_ADMIN_KEY and self._tokens.is_admin_key(authorization):
            return Visitor(ADMIN_KEY, address, trace_id)
        identity = self._tokens.identify(authorization)
        if identity.session_id in self._revocations:
            raise token_invalid()
        self._limits.count_player(identity.player_id)
        return Visitor(identity, address, trace_id)


def _trace_id(knock: Knock) -> str:
    return str(knock.headers.get("x-request-id", "")[:_MAX_TRACE_CHARS] or secrets.token_hex(8))


@contextmanager
def _accounted(method: str, trace_id: str) -> Iterator[None]:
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
