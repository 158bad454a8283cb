"""Reads PortalService.Feed through any number of broken streams, with no gap and no repeat."""

import math
from collections.abc import AsyncGenerator
from dataclasses import replace

from cardclash._internal.caller import Caller
from cardclash._internal.server_stream import ServerStream
from cardclash.retry import Retry
from cardclash_proto.v1.feed_pb2 import FeedEvent, FeedRequest, FeedResponse
from cardclash_proto.v1.portal_pb2_grpc import PortalServiceStub
from cardclash_proto.v1.seal_pb2 import SEALED_LOG_LEDGER, SEALED_LOG_MATCHES, SealedLog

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
    stream = ServerStream(caller, PortalServiceStub, "Feed", request, FeedResponse)
    try:
        while True:
            page = await retry.run(lambda: caller.with_token(stream.next))
            request.after = page.cursor
            for event in page.events:
                yield event
            if not page.behind and not request.follow:
                return
    finally:
        stream.close()
