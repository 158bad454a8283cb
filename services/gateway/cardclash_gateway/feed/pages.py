"""Reads the feed for a gateway's readers and webhooks, at a pace that leaves room for play."""

import asyncio
import time
from collections.abc import Callable

from cardclash_gateway import metrics
from cardclash_proto.v1 import seal_pb2
from cardclash_proto.v1.feed_pb2 import ReadFeedRequest, ReadFeedResponse
from cardclash_runtime.bus.connection import Bus
from cardclash_runtime.errors import invalid
from cardclash_runtime.sealing.wire import CARRIER, KEEPERS
from cardclash_seal.checkpoints import Log

# How often a reader at the log's end asks again. A log grows about once a second.
POLL_S = 0.5
LOG_NUMBERS = {log: seal_pb2.SealedLog.Value(f"SEALED_LOG_{log.name}") for log in Log}

_EVENT_S = 1 / 2500
_READ_S = 10 * _EVENT_S
_SLOWER_WHEN_BUSY = 5


def log_of(number: int) -> Log:
    for log, known in LOG_NUMBERS.items():
        if known == number:
            return log
    raise invalid("log must be SEALED_LOG_MATCHES or SEALED_LOG_LEDGER")


class Pages:
    def __init__(self, bus: Bus, is_busy: Callable[[], bool]) -> None:
        self._bus = bus
        self._is_busy = is_busy
        self._turn = asyncio.Lock()
        self._next_read_s = 0.0
        for log in Log:
            metrics.FEED_EVENTS.labels(log.value)

    async def read(self, log: Log, after: str, limit: int = 0) -> ReadFeedResponse:
        async with self._turn:
            await asyncio.sleep(self._next_read_s - time.monotonic())
            self._spend(_READ_S)
        request = ReadFeedRequest(log=LOG_NUMBERS[log], after=after, limit=limit)
        page = await self._bus.call(
            KEEPERS[request.log], request, ReadFeedResponse, carrier=CARRIER
        )
        self._spend(len(page.events) * _EVENT_S)
        metrics.FEED_EVENTS.labels(log.value).inc(len(page.events))
        return page

    def _spend(self, cost_s: float) -> None:
        cost_s *= _SLOWER_WHEN_BUSY if self._is_busy() else 1
        self._next_read_s = max(self._next_read_s, time.monotonic()) + cost_s
