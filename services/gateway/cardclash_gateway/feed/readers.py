"""PortalService's Feed and ReadFeed. A reader holds one page at a time."""

import asyncio
import time
from collections import Counter
from collections.abc import AsyncGenerator, Iterator
from contextlib import contextmanager

from cardclash_gateway import metrics
from cardclash_gateway.edge.clients import Client
from cardclash_gateway.feed.pages import POLL_S, Pages, log_of
from cardclash_proto.v1 import feed_pb2 as api
from cardclash_runtime.errors import ApiError, UnavailableError

MAX_READS_EACH = 16
_HEARTBEAT_S = 5


class Readers:
    def __init__(self, pages: Pages, leaving: asyncio.Event) -> None:
        self._pages = pages
        self._leaving = leaving
        self._open: Counter[str] = Counter()

    async def read(self, request: api.ReadFeedRequest, client: Client) -> api.ReadFeedResponse:
        with self._counted(client):
            return await self._pages.read(log_of(request.log), request.after, request.limit)

    async def stream(
        self, request: api.FeedRequest, client: Client
    ) -> AsyncGenerator[api.FeedResponse, None]:
        log, after, beat_at_s = log_of(request.log), request.after, 0.0
        with self._counted(client):
            while not self._leaving.is_set():
                page = await self._pages.read(log, after)
                if page.cursor != after or time.monotonic() >= beat_at_s:
                    yield api.FeedResponse(
                        events=page.events, cursor=page.cursor, behind=page.behind
                    )
                    after, beat_at_s = page.cursor, time.monotonic() + _HEARTBEAT_S
                if not page.behind:
                    if not request.follow:
                        return
                    await asyncio.sleep(POLL_S)
        raise UnavailableError("this gateway is stopping", 0)

    @contextmanager
    def _counted(self, client: Client) -> Iterator[None]:
        caller = client.identity.player_id
        if self._open[caller] >= MAX_READS_EACH:
            limit = f"one caller may have {MAX_READS_EACH} reads of the feed open on a gateway"
            raise ApiError("RATE_LIMITED", limit, 1)
        self._open[caller] += 1
        try:
            with metrics.FEED_READERS.track_inprogress():
                yield
        finally:
            self._open -= Counter([caller])
