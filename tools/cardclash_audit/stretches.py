"""Fetches the leaves that prove an export: all of its period, and any others of its matches."""

import asyncio
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import suppress

from cardclash_audit.claims import Claims
from cardclash_audit.connection import Admin
from cardclash_audit.seals import API_LOGS
from cardclash_log.export_parts import FILING_SLACK_MS, Period, Stretch
from cardclash_proto.v1.admin_pb2 import ListLeavesRequest, ListLeavesResponse
from cardclash_seal.checkpoints import Log
from cardclash_seal.errors import MalformedError
from cardclash_seal.leaves import Ending, Leaf, Record, Transfer, key_of

_SEALING_WAIT_S = 20
_POLL_S = 0.3


def _leaves(page: ListLeavesResponse) -> Iterator[tuple[int, Leaf]]:
    """A damaged leaf is exported as it stands, for verification to find."""
    for index, data in enumerate(page.leaves, page.start):
        with suppress(MalformedError):
            yield index, Leaf.parse(data)


def _records(page: ListLeavesResponse) -> Iterator[tuple[int, Record]]:
    for index, leaf in _leaves(page):
        if isinstance(leaf.content, Ending | Transfer):
            yield index, leaf.content


def _stop(page: ListLeavesResponse) -> int:
    return page.start + len(page.leaves)


def _filed_ms(page: ListLeavesResponse) -> int:
    """Of its last leaf."""
    with suppress(MalformedError, IndexError):
        return Leaf.parse(page.leaves[-1]).filed_ms
    return 0


class Stretches:
    """Of one log. After `pin` or `catch_up`, all are proved against one checkpoint."""

    def __init__(self, admin: Admin, log: Log, wanted: Claims) -> None:
        self.log = log
        self._admin = admin
        self._wanted = wanted
        self._size = 0
        self._checkpoint = ""

    @property
    def is_signed(self) -> bool:
        return bool(self._checkpoint)

    async def pin(self, start: int = 0, limit: int = 1) -> ListLeavesResponse:
        page = await self._list(ListLeavesRequest(start=start, limit=limit))
        self._size, self._checkpoint = page.tree_size, page.checkpoint
        return page

    async def catch_up(self, began_ms: int, period: Period | None = None) -> list[str]:
        """Wait until the newest that is wanted is sealed.

        Gives the keys of the period that are sealed and not wanted: their commits were under way.
        """
        recent_ms = began_ms - FILING_SLACK_MS
        awaited = {claim.key for claim in self._wanted.unmet(self.log, recent_ms)}
        until_ms = period.to_ms + FILING_SLACK_MS if period else 0
        await self.pin()
        if not awaited and until_ms < recent_ms:
            return []
        start, missed = await self._index_before(recent_ms - FILING_SLACK_MS), []
        give_up_s = time.monotonic() + _SEALING_WAIT_S
        while True:
            page = await self.pin(start, limit=0)
            for _, record in _records(page):
                awaited.discard(key := key_of(record))
                if period and period.holds(record.at_ms) and not self._wanted.get(self.log, key):
                    missed.append(key)
            start = _stop(page)
            is_scanned = start == self._size or _filed_ms(page) >= until_ms
            if is_scanned and (not awaited or time.monotonic() > give_up_s):
                return missed
            if start == self._size:
                await asyncio.sleep(_POLL_S)

    async def spanning(self, period: Period) -> AsyncIterator[Stretch]:
        start = await self._index_before(period.from_ms - FILING_SLACK_MS)
        until_ms = period.to_ms + FILING_SLACK_MS
        while start < self._size:
            page = await self._page(start)
            last = None
            if _filed_ms(page) >= until_ms:
                last = next(index for index, leaf in _leaves(page) if leaf.filed_ms >= until_ms)
                page = await self._page(start, last + 1 - start)
            self._meet(page)
            yield self._stretch(page, spans_period=True)
            start = _stop(page) if last is None else self._size

    async def still_wanted(self, *, and_no_others: bool = False) -> AsyncIterator[Stretch]:
        """Such as the fees of a match that began before the period."""
        start, filed_ms = 0, -1
        while start < self._size and (oldest := next(self._wanted.unmet(self.log), None)):
            if oldest.at_ms - FILING_SLACK_MS > filed_ms:
                start = max(start, await self._index_before(oldest.at_ms - FILING_SLACK_MS))
            page = await self._page(start)
            if found := self._meet(page):
                runs = [(n, n) for n in found] if and_no_others else [(found[0], found[-1])]
                for first, last in runs:
                    yield self._stretch(await self._page(first, last + 1 - first))
            start, filed_ms = _stop(page), _filed_ms(page)

    def _meet(self, page: ListLeavesResponse) -> list[int]:
        return [n for n, record in _records(page) if self._wanted.meet(self.log, key_of(record))]

    def _stretch(self, page: ListLeavesResponse, spans_period: bool = False) -> Stretch:
        proof = self._size, self._checkpoint, page.before, page.after
        return Stretch(self.log, spans_period, page.start, *proof, page.leaves)

    async def _index_before(self, at_ms: int) -> int:
        page = await self._list(ListLeavesRequest(from_ms=min(max(0, at_ms), 2**62), limit=1))
        return min(page.start, self._size - 1)

    async def _page(self, start: int, limit: int = 0) -> ListLeavesResponse:
        return await self._list(ListLeavesRequest(start=start, limit=limit, tree_size=self._size))

    async def _list(self, request: ListLeavesRequest) -> ListLeavesResponse:
        request.log = API_LOGS[self.log]
        return await self._admin.call(lambda stub: stub.ListLeaves, request)
