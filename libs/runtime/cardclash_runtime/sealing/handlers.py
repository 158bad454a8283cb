"""Starts a service's sealed log, and answers for it from what is committed."""

from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from itertools import accumulate
from typing import Any

import structlog
from pydantic import SecretStr

from cardclash_proto.bus.v1.calls_pb2 import Caller
from cardclash_proto.v1 import seal_pb2 as api
from cardclash_proto.v1.admin_pb2 import (
    ListLeavesRequest,
    ListLeavesResponse,
    ListStrayRowsRequest,
    ListStrayRowsResponse,
    SealedRow,
)
from cardclash_runtime.bus.calls import Calls
from cardclash_runtime.database.connections import Database, Sql
from cardclash_runtime.errors import ApiError, UnavailableError, invalid, unknown_page_token
from cardclash_runtime.sealing import metrics
from cardclash_runtime.sealing.model import Bounds, Head, hour_of
from cardclash_runtime.sealing.sealer import Sealer, Source
from cardclash_runtime.sealing.wire import CARRIER, DAMAGED
from cardclash_runtime.service.life_cycle import Service
from cardclash_runtime.settings import required
from cardclash_seal import tree
from cardclash_seal.errors import ProofError
from cardclash_seal.leaves import MAX_LEAF_BYTES, Leaf, key_of
from cardclash_seal.notes import Signer, VerifierKey
from cardclash_seal.receipts import Receipt

MAX_LEAVES = 1000
_MAX_LEAVES_BYTES = 512_000
# Fewer, since writing them out holds up the event loop.
_MAX_ROWS = 400
_MAX_KEYS = 2000
_MAX_WAITING_READS = 500

log = structlog.get_logger()


def start_sealing(
    service: Service[Any],
    source: Source,
    secrets: Sequence[SecretStr],
    on_growth: Callable[[], None] = lambda: None,
) -> "Proofs":
    """Call it before the service starts to answer calls."""
    distinct = dict.fromkeys(secret.get_secret_value() for secret in secrets)
    signers = [Signer.from_secret(source.log.key_name, secret) for secret in distinct]
    metrics.KEYS.labels(source.log).set(len(signers))
    if not signers:
        log.warning("running unsealed: there is no key to sign with", log=source.log.value)
    # A connection each, so that no number of readers holds up a payout or a round.
    url = required(service.settings.database_url, "database_url")
    for_rounds, for_reads = (Database(url, service.name, 1) for _ in range(2))
    service.spawn(Sealer(for_rounds, source, signers, on_growth).run())
    proofs = Proofs(for_reads, source, [signer.key for signer in signers])
    proofs.answer_on(service.calls)
    return proofs


def _fitting(sizes: Sequence[int]) -> int:
    """How many of these one answer holds. At least one."""
    return max(1, sum(total <= _MAX_LEAVES_BYTES for total in accumulate(sizes)))


class Proofs:
    def __init__(self, db: Database, source: Source, keys: Sequence[VerifierKey]) -> None:
        self._db = db
        self._source = source
        self._store = source.store
        self._keys = keys
        self._waiting = 0

    def answer_on(self, calls: Calls) -> None:
        calls.answer(api.GetSealKeysRequest, self.keys, CARRIER)
        calls.answer(api.GetCheckpointRequest, self.checkpoint, CARRIER)
        calls.answer(api.GetConsistencyProofRequest, self.consistency, CARRIER)
        calls.answer(ListLeavesRequest, self.leaves, CARRIER)
        calls.answer(ListStrayRowsRequest, self.strays, CARRIER)

    async def keys(
        self, request: api.GetSealKeysRequest, caller: Caller
    ) -> api.GetSealKeysResponse:
        return api.GetSealKeysResponse(keys=map(str, self._keys))

    async def checkpoint(
        self, request: api.GetCheckpointRequest, caller: Caller
    ) -> api.GetCheckpointResponse:
        if not self._keys:
            return api.GetCheckpointResponse()
        async with self.reading() as sql:
            if not request.origin:
                head = await self.head(sql, signed=True)
            elif (old := await self._store.head(sql, request.origin)) and old.note:
                head = old
            else:
                raise invalid("the log has no signed checkpoint with that origin")
            beginning = await self._receipt(sql, head.beginning, head)
        return api.GetCheckpointResponse(checkpoint=head.note, beginning=beginning)

    async def consistency(
        self, request: api.GetConsistencyProofRequest, caller: Caller
    ) -> api.GetConsistencyProofResponse:
        async with self.reading() as sql:
            size = (await self.head(sql, signed=False)).checkpoint.size
            if not request.old_size <= request.new_size <= size:
                raise invalid(f"the sizes must be in order, and the log has {size} leaves")
            spans = tree.consistency_spans(request.old_size, request.new_size)
            return api.GetConsistencyProofResponse(hashes=await self._store.hashes(sql, spans))

    async def receipt(self, key: str) -> str | None:
        """Empty if the log runs unsealed, and None if it has no such leaf."""
        if not self._keys:
            return ""
        async with self.reading() as sql:
            # The leaf first: a head that is read after it includes it.
            if (index := (await self._store.positions(sql, [key])).get(key)) is None:
                return None
            return await self._receipt(sql, index, await self.head(sql, signed=True))

    async def leaves(self, request: ListLeavesRequest, caller: Caller) -> ListLeavesResponse:
        store = self._store
        async with self.reading() as sql:
            start = await self._start(sql, request)
            head = await self.head(sql, signed=bool(self._keys) and not request.tree_size)
            size = request.tree_size or head.checkpoint.size
            if not start <= size <= head.checkpoint.size:
                raise invalid(
                    f"start or tree_size is too large: the log has {head.checkpoint.size} leaves"
                )
            limit = min(request.limit or MAX_LEAVES, _MAX_ROWS if request.with_rows else MAX_LEAVES)
            stored = await store.leaves(sql, range(start, size)[:limit])
            rows = await self._rows(sql, [key for key, _ in stored]) if request.with_rows else []
            sizes = [len(leaf) for _, leaf in stored]
            for place, row in enumerate(rows):
                sizes[place] += row.ByteSize()
            found = [leaf for _, leaf in stored[: _fitting(sizes)]]
            return ListLeavesResponse(
                start=start,
                leaves=found,
                before=(await store.frontier(sql, start)).hashes,
                after=await store.hashes(sql, tree.consistency_spans(start + len(found), size)),
                tree_size=size,
                checkpoint="" if request.tree_size else head.note,
                origin=head.checkpoint.origin,
                rows=rows[: len(found)],
            )

    async def strays(self, request: ListStrayRowsRequest, caller: Caller) -> ListStrayRowsResponse:
        after = request.page_token
        if after and not self._source.is_key(after):
            raise unknown_page_token()
        within = Bounds(
            request.low if request.HasField("low") else None,
            request.high if request.HasField("high") else None,
        )
        async with self.reading() as sql:
            await self._store.refuse_leaves_outside_the_tree(sql)
            keys = await self._source.keys_after(sql, after, _MAX_KEYS, within)
            strays = await self._store.strays(sql, keys, range(request.start, request.stop))
            rows = await self._rows(sql, [stray.key for stray in strays[:_MAX_ROWS]])
        rows = rows[: _fitting([row.ByteSize() for row in rows])]
        for row, stray in zip(rows, strays, strict=False):
            row.MergeFrom(SealedRow(index=stray.position, waiting=stray.is_waiting))
        if len(rows) < len(strays):
            return ListStrayRowsResponse(rows=rows, next_page_token=rows[-1].key)
        token = keys[-1] if len(keys) == _MAX_KEYS else ""
        return ListStrayRowsResponse(rows=rows, next_page_token=token)

    async def _rows(self, sql: Sql, keys: Sequence[str | None]) -> list[SealedRow]:
        records = await self._source.read(sql, [k for k in keys if k and self._source.is_key(k)])
        # Only an edit makes one longer, and cut short it still differs from its leaf.
        found = {key_of(one): bytes(Leaf(0, b"", one))[: MAX_LEAF_BYTES + 1] for one in records}
        return [SealedRow(key=key or "", content=found.get(key or "", b"")) for key in keys]

    async def _start(self, sql: Sql, request: ListLeavesRequest) -> int:
        before = self._store.last_filed_before
        if request.HasField("from_ms"):
            return (await before(sql, request.from_ms))[0]
        if not request.HasField("mark_ms"):
            return request.start
        # Each hour that has any leaf has a mark as its first.
        _, filed_ms = await before(sql, min(request.mark_ms + 1, tree.MAX_SIZE))
        return (await before(sql, hour_of(filed_ms)))[0] + 1 if hour_of(filed_ms) else 0

    async def head(self, sql: Sql, *, signed: bool) -> Head:
        # Until the first round after a restore, the old origin would seem to have shrunk.
        is_restored = (await self._store.state(sql)).restored
        head = await self._store.head(sql)
        if head is None or is_restored or (signed and not head.note):
            raise UnavailableError("the log has yet to be signed")
        return head

    async def _receipt(self, sql: Sql, index: int, head: Head) -> str:
        [(_, leaf)] = await self._store.leaves(sql, range(index, index + 1))
        proof = await self._store.hashes(sql, tree.inclusion_spans(index, head.checkpoint.size))
        return str(Receipt(leaf, index, tuple(proof), head.note))

    @asynccontextmanager
    async def reading(self) -> AsyncIterator[Sql]:
        if self._waiting >= _MAX_WAITING_READS:
            raise UnavailableError("the sealed log has too many readers", 1)
        self._waiting += 1
        try:
            async with self._db.connection() as sql:
                yield sql
        except ProofError as error:
            log.error("the sealed log is damaged", cause=str(error))
            raise ApiError("INTERNAL", f"{DAMAGED}: {error}") from None
        finally:
            self._waiting -= 1
