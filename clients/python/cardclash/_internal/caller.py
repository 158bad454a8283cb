"""Unary calls: the token, retries and fail-over."""

import asyncio
import math
import time
import uuid
from collections.abc import Awaitable, Callable
from typing import TypeVar, cast

import grpc

from cardclash._internal.gateways import Gateways, task_is_cancelled
from cardclash.errors import (
    AuthenticationError,
    UnreachableError,
    client_closed,
    from_rpc,
    unreachable,
)
from cardclash.retry import Retry
from cardclash_proto.v1.account_pb2 import RefreshRequest, Session
from cardclash_proto.v1.account_pb2_grpc import AccountServiceStub

StubT = TypeVar("StubT")
RequestT = TypeVar("RequestT")
ResponseT = TypeVar("ResponseT")

Metadata = tuple[tuple[str, str], ...]

_REFRESH_AFTER = 0.8  # of an access token's life


def new_request_id() -> str:
    return str(uuid.uuid4())


class Caller:
    def __init__(self, gateways: Gateways, retry: Retry) -> None:
        self.gateways = gateways
        self.retry = retry
        self.session: Session | None = None
        self.closed = False
        self._refresh_at_s = math.inf
        self._refreshing = asyncio.Lock()

    def check_open(self) -> None:
        if self.closed:
            raise client_closed()

    def use(self, session: Session | None) -> None:
        self.session = session
        self._refresh_at_s = math.inf
        if session and session.refresh_token:
            self._refresh_at_s = time.monotonic() + session.expires_in_s * _REFRESH_AFTER

    async def call(
        self,
        stub: type[StubT],
        method: "Callable[[StubT], grpc.UnaryUnaryMultiCallable[RequestT, ResponseT]]",
        request: RequestT,
        *,
        authenticated: bool = True,
    ) -> ResponseT:
        def attempt(metadata: Metadata = ()) -> Awaitable[ResponseT]:
            return self._attempt(stub, method, request, metadata)

        return await self.retry.run(
            (lambda: self.with_token(attempt)) if authenticated else attempt
        )

    async def with_token(self, attempt: Callable[[Metadata], Awaitable[ResponseT]]) -> ResponseT:
        """One attempt, and a second with a new access token if the first is turned down."""
        if time.monotonic() >= self._refresh_at_s:
            await self._refresh(self.session)
        session = self.session
        try:
            return await attempt(self._metadata())
        except AuthenticationError:
            # Not only on expiry: a token whose signing key has been retired is invalid.
            if not session or not session.refresh_token:
                raise
        await self._refresh(session)
        return await attempt(self._metadata())

    def _metadata(self) -> Metadata:
        if self.session is None:
            raise AuthenticationError("TOKEN_MISSING", "sign in first")
        return (("authorization", f"Bearer {self.session.access_token}"),)

    async def _refresh(self, stale: Session | None) -> None:
        async with self._refreshing:
            if stale is None or self.session is not stale:
                return
            request = RefreshRequest(refresh_token=stale.refresh_token)
            answer = await self._attempt(AccountServiceStub, lambda s: s.Refresh, request, ())
            if self.session is stale:
                self.use(answer.session)

    async def _attempt(
        self,
        stub: type[StubT],
        method: "Callable[[StubT], grpc.UnaryUnaryMultiCallable[RequestT, ResponseT]]",
        request: RequestT,
        metadata: Metadata,
    ) -> ResponseT:
        self.check_open()
        connection = self.gateways.connection()
        # A stub's class is typed as blocking. On this channel its calls are awaited.
        send = cast("Callable[..., Awaitable[ResponseT]]", method(connection.stub(stub)))
        try:
            return await send(request, metadata=metadata, timeout=self.retry.attempt_s)
        except grpc.aio.AioRpcError as failure:
            error = from_rpc(failure, connection.address)
            timed_out = failure.code() is grpc.StatusCode.DEADLINE_EXCEEDED
        except asyncio.CancelledError:
            if task_is_cancelled() or not connection.closed:
                raise
            raise unreachable(connection.address, "the connection was given up") from None
        has_other, is_silent = len(self.gateways.addresses) > 1, isinstance(error, UnreachableError)
        if connection.has_stream:
            # Moving cuts the stream. But a draining gateway keeps its streams and takes no calls.
            should_move = has_other and is_silent and not timed_out
        else:
            should_move = is_silent or (has_other and error.reason == "UNAVAILABLE")
        if should_move:
            await self.gateways.fail_over(connection)
        raise error
