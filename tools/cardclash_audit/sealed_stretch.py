"""Reads a sealed log's leaves, and proves each page against one checkpoint."""

from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

from cardclash import ServerError, UnavailableError
from cardclash_audit import seals
from cardclash_audit.connection import Admin
from cardclash_proto.v1 import admin_pb2 as api
from cardclash_seal.checkpoints import Checkpoint, Log, open_checkpoint
from cardclash_seal.errors import ProofError
from cardclash_seal.notes import VerifierKey, parse_keys
from cardclash_seal.tree import verify_range


class Page(NamedTuple):
    start: int
    leaves: Sequence[bytes]
    rows: Sequence[api.SealedRow]
    first_unproven: int | None


@dataclass(frozen=True)
class Stretch:
    """From `start` to the log's end, as it was when this was opened."""

    admin: Admin
    log: Log
    start: int
    size: int
    checkpoint: Checkpoint | None  # None if the log runs unsealed, so that nothing is proved

    @classmethod
    async def open(
        cls, admin: Admin, log: Log, mark_ms: int | None, keys: Sequence[VerifierKey] | None
    ) -> Self | None:
        """None if release 0.1.0 answers, which has no such log. No `keys` means the server's."""
        request = api.ListLeavesRequest(log=seals.API_LOGS[log], limit=1)
        if mark_ms is not None:
            request.mark_ms = mark_ms
        try:
            page = await admin.call(lambda stub: stub.ListLeaves, request)
        except (ServerError, UnavailableError) as error:
            if seals.is_from_before_sealing(error):
                return None
            raise
        if keys is None:
            served = parse_keys("\n".join(await seals.keys(admin, log)))
            keys = served if page.checkpoint else []
        if not keys or not page.checkpoint:
            return cls(admin, log, page.start, page.tree_size, None)
        checkpoint = open_checkpoint(page.checkpoint, log, keys)
        if checkpoint.size != page.tree_size:
            raise ProofError(
                f"it has {page.tree_size:,} leaves, but {checkpoint.size:,} were signed"
            )
        return cls(admin, log, page.start, page.tree_size, checkpoint)

    async def pages(self, span: range) -> AsyncIterator[Page]:
        while span:
            page = await self.page(span)
            yield page
            span = span[len(page.leaves) :]

    async def page(self, span: range) -> Page:
        """The first few of `span`, with their rows."""
        page = await self._fetch(span, with_rows=True)
        if not 0 < len(page.leaves) == len(page.rows) <= len(span):
            raise ProofError(f"the server does not give leaf {span.start:,}")
        given = span[: len(page.leaves)]
        unproven = None if self._is_proved(given, page) else await self._first_unproven(given)
        return Page(span.start, page.leaves, page.rows, unproven)

    async def _fetch(self, span: range, with_rows: bool = False) -> api.ListLeavesResponse:
        request = api.ListLeavesRequest(
            log=seals.API_LOGS[self.log],
            start=span.start,
            limit=min(len(span), 2**31),
            tree_size=self.size,
            with_rows=with_rows,
        )
        return await self.admin.call(lambda stub: stub.ListLeaves, request)

    def _is_proved(self, span: range, page: api.ListLeavesResponse) -> bool:
        try:
            if head := self.checkpoint:
                verify_range(span.start, page.before, page.leaves, page.after, head.size, head.root)
        except ProofError:
            return False
        return True

    async def _first_unproven(self, span: range) -> int:
        while len(span) > 1:
            half = span[: len(span) // 2]
            span = span[len(half) :] if self._is_proved(half, await self._fetch(half)) else half
        return span.start
