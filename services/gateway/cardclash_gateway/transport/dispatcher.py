"""What every call passes through, whatever its transport: limits, the token, and validation.

A transport first waits for `take_turn`. A request is parsed only once its call has been admitted.
"""

import secrets
import time
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Mapping
from contextlib import (
    AbstractContextManager,
    AsyncExitStack,
    aclosing,
    asynccontextmanager,
    nullcontext,
    suppress,
)
from functools import partial
from typing import Any, NamedTuple

from google.protobuf.descriptor import MethodDescriptor
from google.protobuf.message import Message

from cardclash_gateway import api, metrics
from cardclash_gateway.edge import throttle
from cardclash_gateway.edge.clients import ADMIN_KEY, NOBODY, Addresses, Client
from cardclash_gateway.edge.limits import Limits
from cardclash_gateway.edge.route import Encoded, Routes, StreamRoutes, Token
from cardclash_gateway.edge.validation import validate
from cardclash_gateway.identity.model import token_invalid
from cardclash_gateway.identity.revocations import Revocations
from cardclash_gateway.identity.tokens import Tokens
from cardclash_gateway.keys.keyring import Keyring
from cardclash_gateway.keys.model import offered_digest
from cardclash_gateway.play.open_streams import OpenStreams
from cardclash_gateway.play.streams import Stream
from cardclash_gateway.transport.reporting import Call, Reporter
from cardclash_runtime.errors import ApiError, UnavailableError
from cardclash_runtime.tracing import calls as tracing

_MAX_USER_AGENT_CHARS = 200
_MAX_FORWARDED_CHARS = 400
_MAX_REQUEST_ID_CHARS = 64
_USUAL_HEADERS = 25
_HEADER = throttle.CALL / 25


class Peer(NamedTuple):
    """What a transport knows of a caller."""

    host: str
    port: str
    headers: Mapping[str, Any]  # by lower-case name
    transport: str = "http"


class Dispatcher:
    """Raises nothing but ApiError."""

    def __init__(
        self,
        routes: Routes,
        stream_routes: StreamRoutes,
        streams: OpenStreams,
        tokens: Tokens,
        keyring: Keyring,
        revocations: Revocations,
        limits: Limits,
        addresses: Addresses,
        reporter: Reporter,
    ) -> None:
        self._routes = routes
        self._stream_routes = stream_routes
        self._keyring = keyring
        self._streams = streams
        self._tokens = tokens
        self._revocations = revocations
        self._limits = limits
        self._addresses = addresses
        self._reporter = reporter
        self._may_trace = partial(limits.may_trace, "call")

    async def take_turn(self, peer: Peer, method: MethodDescriptor | None) -> throttle.Charge:
        """`method` is None for a request that is no call. Charge the bytes afterwards."""
        tracing.note_arrival(peer.headers.get("traceparent", ""))
        authorization, player_id = peer.headers.get("authorization", ""), ""
        payer, work = self._address(peer) or f"{peer.host} {peer.port}", throttle.CALL
        if method and authorization:
            if method.containing_service in api.GUARDED and self._is_unthrottled(authorization):
                return _free
            with suppress(ApiError):
                identity = self._tokens.identify(authorization)
                # Or whoever had a player's token could hold up its calls after it has logged out.
                self._refuse_if_revoked(identity.session_id)
                payer = player_id = identity.player_id
                if method.containing_service is api.PLAY:
                    payer, work = throttle.for_play(payer), throttle.UNARY_COMMAND
        work += _HEADER * max(0, len(peer.headers) - _USUAL_HEADERS)
        try:
            return await self._limits.throttle.turn(payer, work)
        except ApiError as error:
            if method:
                self._reporter.log_refusal(_call_of(peer, method, player_id), error.reason)
            raise

    def _is_unthrottled(self, authorization: str) -> bool:
        """An API key is, for as long as it keeps within its own rate."""
        digest = offered_digest(authorization)
        if digest and (key_id := self._keyring.last_known_id(digest)):
            return self._limits.key_calls.has_room(key_id)
        return self._tokens.is_admin_key(authorization)

    async def unary(
        self, peer: Peer, method: MethodDescriptor, parse: Callable[[type[Message]], Message]
    ) -> Message:
        call, started_s = _call_of(peer, method), time.perf_counter()
        with self._traced(peer, method):
            try:
                with self._reporter.call(call):
                    kind = api.request_class(method)
                    route = self._routes[kind]
                    client = await self._admit(peer, route.token, call)
                    response = await route.handle(_checked(parse(kind), call), client)
                    tracing.note_response(response)
                    return response
            finally:
                tracing.note_subject(call.player_id, call.match_id)
                metrics.RPC_TIME.labels(method.name).observe(time.perf_counter() - started_s)

    async def routed_stream(
        self, peer: Peer, method: MethodDescriptor, parse: Callable[[type[Message]], Message]
    ) -> AsyncGenerator[Message | Encoded, None]:
        """A server stream of staff, a portal or a spectator. Close it with `aclosing`."""
        call, kind = _call_of(peer, method), api.request_class(method)
        with self._reporter.call(call):
            is_guarded = method.containing_service in api.GUARDED
            token = Token.REQUIRED_OR_KEY if is_guarded else Token.REQUIRED
            client = await self._admit(peer, token, call)
            stream = self._stream_routes[kind](_checked(parse(kind), call), client)
            async with aclosing(stream):
                async for message in stream:
                    yield message

    def _traced(self, peer: Peer, method: MethodDescriptor) -> AbstractContextManager[None]:
        if method.containing_service is api.PLAY:  # a command belongs to its match's trace
            return nullcontext()
        is_trusted = self._address(peer) is None
        return tracing.at_gateway(method, peer.transport, is_trusted, self._may_trace)

    @asynccontextmanager
    async def open_stream(self, peer: Peer, method: MethodDescriptor) -> AsyncIterator[Stream]:
        call, started_s = _call_of(peer, method), time.perf_counter()
        with self._reporter.call(call):
            client = await self._admit(peer, Token.REQUIRED, call)
            self._limits.new_streams.spend(client.identity.player_id)
            try:
                async with AsyncExitStack() as exits:
                    async with self._streams.openings.turn(client.identity.player_id):
                        # A log-out closes only the streams that are open by then.
                        self._refuse_if_revoked(client.identity.session_id)
                        opening = self._streams.open(client, method.client_streaming)
                        stream = await exits.enter_async_context(opening)
                    metrics.RPC_TIME.labels(method.name).observe(time.perf_counter() - started_s)
                    try:
                        yield stream
                    finally:
                        call.match_id = stream.match_id
            except UnavailableError:
                # Retrying through an outage of ours must not use up the way back into a match.
                self._limits.new_streams.give_back(client.identity.player_id)
                raise

    def _address(self, peer: Peer) -> str | None:
        forwarded_for = peer.headers.get("x-forwarded-for", "")[-_MAX_FORWARDED_CHARS:]
        return self._addresses.of(peer.host, forwarded_for)

    async def _admit(self, peer: Peer, token: Token, call: Call) -> Client:
        address, authorization = self._address(peer), peer.headers.get("authorization", "")
        digest = offered_digest(authorization)
        if digest and token is Token.REQUIRED_OR_KEY:
            return await self._admit_key(digest, address, call)
        self._limits.count_address(address)
        agent = peer.headers.get("user-agent", "")[:_MAX_USER_AGENT_CHARS]
        if token is Token.IGNORED or (token is Token.OPTIONAL and not authorization):
            return Client(NOBODY, address, call.request_id, peer.transport, user_agent=agent)
        if token is Token.REQUIRED_OR_KEY and self._tokens.is_admin_key(authorization):
            return Client(ADMIN_KEY, address, call.request_id, peer.transport)
        if digest:
            raise ApiError("FORBIDDEN", "an API key cannot make a player's calls")
        identity = self._tokens.identify(authorization)
        call.player_id = identity.player_id
        self._refuse_if_revoked(identity.session_id)
        self._limits.count_player(identity.player_id)
        return Client(identity, address, call.request_id, peer.transport, user_agent=agent)

    async def _admit_key(self, digest: bytes, address: str | None, call: Call) -> Client:
        # Counted before the query, so that neither a key nor a guess can flood the database.
        if key_id := self._keyring.last_known_id(digest):
            self._limits.key_calls.spend(key_id)
        else:
            self._limits.count_address(address)
        key = await self._keyring.rights_of(digest)
        call.player_id = key.identity.player_id
        metrics.KEY_CALLS.labels(key.name).inc()
        # All of a portal's users come from its one address, so that counts for nothing.
        return Client(key.identity, None, call.request_id, call.transport, key)

    def _refuse_if_revoked(self, session_id: str) -> None:
        if session_id in self._revocations:
            raise token_invalid()


def response_work(method: MethodDescriptor, size_bytes: int) -> float:
    """Only staff and portals get a guarded call's response, and an export must not crawl."""
    return 0 if method.containing_service in api.GUARDED else size_bytes * throttle.BYTE


def _checked(request: Message, call: Call) -> Message:
    call.note_request(request)
    validate(request)
    request.DiscardUnknownFields()
    return request


def _free(work: float) -> None:
    pass


def _call_of(peer: Peer, method: MethodDescriptor, player_id: str = "") -> Call:
    request_id = peer.headers.get("x-request-id", "")[:_MAX_REQUEST_ID_CHARS] or secrets.token_hex(
        8
    )
    return Call(method.name, request_id, peer.transport, player_id)
