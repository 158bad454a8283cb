"""What every call passes through, whatever its transport: limits, the token, and validation.

A transport first waits for `take_turn`. A request is parsed only once its call has been admitted.
"""

import secrets
import time
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from typing import Any, NamedTuple

from google.protobuf.descriptor import MethodDescriptor
from google.protobuf.message import Message

from cardclash_gateway import api, metrics
from cardclash_gateway.edge import throttle
from cardclash_gateway.edge.clients import ADMIN_KEY, NOBODY, Addresses, Client
from cardclash_gateway.edge.limits import Limits
from cardclash_gateway.edge.route import Routes, Token
from cardclash_gateway.edge.validation import validate
from cardclash_gateway.identity.model import token_invalid
from cardclash_gateway.identity.revocations import Revocations
from cardclash_gateway.identity.tokens import Tokens
from cardclash_gateway.play.open_streams import OpenStreams
from cardclash_gateway.play.streams import Stream
from cardclash_gateway.transport.reporting import Reporter
from cardclash_runtime.errors import ApiError, UnavailableError

_MAX_FORWARDED_CHARS = 400
_MAX_TRACE_CHARS = 64
_USUAL_HEADERS = 25
_HEADER = throttle.CALL / 25


class Peer(NamedTuple):
    """What a transport knows of a caller."""

    host: str
    port: str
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
        self._reporter = Reporter()

    async def take_turn(self, peer: Peer, method: MethodDescriptor | None) -> throttle.Charge:
        """`method` is None for a request that is no call. Charge the bytes afterwards."""
        authorization = peer.headers.get("authorization", "")
        payer, work = self._address(peer) or f"{peer.host} {peer.port}", throttle.CALL
        if method and authorization:
            if method.containing_service is api.ADMIN and self._tokens.is_admin_key(authorization):
                return _free
            with suppress(ApiError):
                identity = self._tokens.identify(authorization)
                # Or whoever had a player's token could hold up its calls after it has logged out.
                self._refuse_if_revoked(identity.session_id)
                payer = identity.player_id
                if method.containing_service is api.PLAY:
                    payer, work = throttle.for_play(payer), throttle.UNARY_COMMAND
        work += _HEADER * max(0, len(peer.headers) - _USUAL_HEADERS)
        return await self._limits.throttle.turn(payer, work)

    async def unary(
        self, peer: Peer, method: MethodDescriptor, parse: Callable[[type[Message]], Message]
    ) -> Message:
        trace_id, started_s = _trace_id(peer), time.perf_counter()
        try:
            with self._reporter.call(method.name, trace_id):
                kind = api.request_class(method)
                route = self._routes[kind]
                client = self._admit(peer, route.token, trace_id)
                request = parse(kind)
                validate(request)
                request.DiscardUnknownFields()
                return await route.handle(request, client)
        finally:
            metrics.RPC_TIME.labels(method.name).observe(time.perf_counter() - started_s)

    @asynccontextmanager
    async def open_stream(self, peer: Peer, method: MethodDescriptor) -> AsyncIterator[Stream]:
        trace_id, started_s = _trace_id(peer), time.perf_counter()
        with self._reporter.call(method.name, trace_id):
            client = self._admit(peer, Token.REQUIRED, trace_id)
            self._limits.new_streams.spend(client.identity.player_id)
            try:
                async with AsyncExitStack() as exits:
                    async with self._streams.openings.turn(client.identity.player_id):
                        # A log-out closes only the streams that are open by then.
                        self._refuse_if_revoked(client.identity.session_id)
                        stream = await exits.enter_async_context(self._streams.open(client))
                    metrics.RPC_TIME.labels(method.name).observe(time.perf_counter() - started_s)
                    yield stream
            except UnavailableError:
                # Retrying through an outage of ours must not use up the way back into a match.
                self._limits.new_streams.give_back(client.identity.player_id)
                raise

    def _address(self, peer: Peer) -> str | None:
        forwarded_for = peer.headers.get("x-forwarded-for", "")[-_MAX_FORWARDED_CHARS:]
        return self._addresses.of(peer.host, forwarded_for)

    def _admit(self, peer: Peer, token: Token, trace_id: str) -> Client:
        address = self._address(peer)
        self._limits.count_address(address)
        authorization = peer.headers.get("authorization", "")
        if token is Token.IGNORED or (token is Token.OPTIONAL and not authorization):
            return Client(NOBODY, address, trace_id)
        if token is Token.REQUIRED_OR_ADMIN_KEY and self._tokens.is_admin_key(authorization):
            return Client(ADMIN_KEY, address, trace_id)
        identity = self._tokens.identify(authorization)
        self._refuse_if_revoked(identity.session_id)
        self._limits.count_player(identity.player_id)
        return Client(identity, address, trace_id)

    def _refuse_if_revoked(self, session_id: str) -> None:
        if session_id in self._revocations:
            raise token_invalid()


def response_work(method: MethodDescriptor, size_bytes: int) -> float:
    """Only staff get the Admin API's responses, and an export must not crawl."""
    return 0 if method.containing_service is api.ADMIN else size_bytes * throttle.BYTE


def _free(work: float) -> None:
    pass


def _trace_id(peer: Peer) -> str:
    return str(peer.headers.get("x-request-id", "")[:_MAX_TRACE_CHARS] or secrets.token_hex(8))
