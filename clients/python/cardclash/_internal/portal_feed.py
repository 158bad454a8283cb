"""Reads PortalService.Feed through any number of broken streams, with no gap and no repeat."""

import asyncio
import math
from collections.abc import AsyncGenerator
from dataclasses import replace
from typing import Any

import grpc

from cardclash._internal.caller import Caller, Metadata
from cardclash._internal.gateways import Connection, task_is_cancelled
from cardclash.errors import CardClashError, from_rpc, unreachable
from cardclash.retry import Retry
from cardclash_proto.v1.feed_pb2 import FeedEvent, FeedRequest, FeedResponse
from cardclash_proto.v1.portal_pb2_grpc import PortalServiceStub
from cardclash_proto.v1.seal_pb2 import SEALED_LOG_LEDGER, SEALED_LOG_MATCHES, SealedLog

_HEARTBEAT_S = 5
_LOGS = {"matches": SEALED_LOG_MATCHES, "ledger": SEALED_LOG_LEDGER}


def log_number(log: str) -> SealedLog.ValueType:
    if log not in _LOGS:
        raise ValueError(f"the log is 'matches' or 'ledger', not {log!r}")
    return _LOGS[log]


async def read_feed(
    caller: Caller, log: str, *, after: str = "", follow: bool = False, retry: Retry | None = None
) -> AsyncGenerator[FeedEvent, None]:
    request = FeedRequest(log=log_number(log), after=after, follow=follow)
    retry = retry or caller.retry
    if follow:
        retry = replace(retry, within_s=math.inf)
    stream = _Stream(caller, request)
    try:
        while True:
            page = await retry.run(lambda: caller.with_token(stream.next_page))
            request.after = page.cursor
            for event in page.events:
                yield event
            if not page.behind and not request.follow:
                return
    finally:
        stream.close()


class _Stream:
    """It opens, from the request's cursor, whenever it is not open."""

    def __init__(self, caller: Caller, request: FeedRequest) -> None:
        self._caller = caller
        self._request = request
        self._open: tuple[Connection, Any] | None = None

    def close(self) -> None:
        if self._open:
            self._open[1].cancel()
            self._open = None

    async def next_page(self, metadata: Metadata) -> FeedResponse:
        self._caller.check_open()
        if self._open is None:
            connection = self._caller.gateways.connection()
            stub: Any = connection.stub(PortalServiceStub)
            self._open = connection, stub.Feed(self._request, metadata=metadata)
        connection, call = self._open
        error: CardClashError = unreachable(connection.address, "the feed's stream ended")
        try:
            async with asyncio.timeout(_HEARTBEAT_S + self._caller.retry.attempt_s):
                if isinstance(page := await call.read(), FeedResponse):
                    return page
        except grpc.aio.AioRpcError as failure:
            error = from_rpc(failure, connection.address)
        except TimeoutError:
            error = unreachable(connection.address, "the feed's stream went silent")
        except asyncio.CancelledError:
            if task_is_cancelled():
                raise
        self.close()
        if error.reason == "UNAVAILABLE":
            await self._caller.gateways.fail_over(connection)
        raise error
