"""Appends committed rows to the log, in rounds.

A round is one transaction under one row's lock: it takes rows off the queue, and stores their
leaves and the signed head. So any number of replicas make one tree, and a crash leaves no trace.
"""

import asyncio
import secrets
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass

import psycopg
import structlog

from cardclash_runtime.database.connections import Connection, Database, Sql
from cardclash_runtime.errors import UnavailableError
from cardclash_runtime.sealing import metrics, model
from cardclash_runtime.sealing.store import Store
from cardclash_seal.checkpoints import Checkpoint, Log
from cardclash_seal.errors import ProofError, SealError
from cardclash_seal.leaves import Record
from cardclash_seal.notes import Signer
from cardclash_seal.tree import consistency_spans

# Small, since a round's hashing holds up the event loop.
BATCH = 200
_INTERVAL_S = 1.0
_BETWEEN_BATCHES_S = 0.01
# Younger rows are left for a later look, so that more replicas do not mean more rounds.
_GATHER_S = 0.3
_AFTER_FAILURE_S = 10.0

log = structlog.get_logger()


@dataclass(frozen=True)
class Source:
    """The rows that a service seals. Each has a key."""

    log: Log
    store: Store
    # The records of these keys, in the order in which to seal them.
    read: Callable[[Sql, Sequence[str]], Awaitable[Sequence[Record]]]
    # So many keys, oldest first, after this one or from "".
    keys_after: Callable[[Sql, str, int, model.Bounds], Awaitable[list[str]]]
    # Whether a text has the form of a key. The two above are given no others.
    is_key: Callable[[str], bool]


class Sealer:
    """`on_growth` is called when the log is seen to have a new size, whichever replica sealed."""

    def __init__(
        self,
        db: Database,
        source: Source,
        signers: Sequence[Signer],
        on_growth: Callable[[], None] = lambda: None,
    ) -> None:
        self._db = db
        self._source = source
        self._store = source.store
        self._signers = signers
        self._seen: Checkpoint | None = None  # the latest that is known to be committed
        self._on_growth = on_growth
        self._size = 0

    async def run(self) -> None:
        while True:
            wait_s = _INTERVAL_S
            try:
                if await self._is_due() and await self.seal():
                    wait_s = _BETWEEN_BATCHES_S
            except UnavailableError:
                pass
            except (SealError, psycopg.Error, ValueError) as error:
                # Damaged tables must not stop play. The lag raises the alert.
                log.error("sealing failed", cause=str(error))
                wait_s = _AFTER_FAILURE_S
            await asyncio.sleep(wait_s)

    async def _is_due(self) -> bool:
        state = await self._store.state(self._db)
        metrics.LAG.labels(self._source.log).set(state.waited_s or 0)
        head = await self._store.head(self._db)
        if head and not self._seen:
            self._seen = head.checkpoint
        self._note_size(head.checkpoint.size if head else 0)
        # Negative if the database's clock has been set back.
        has_rows = state.waited_s is not None and not 0 <= state.waited_s < _GATHER_S
        return has_rows or model.needs_upkeep(head, state, self._signers)

    async def seal(self) -> bool:
        """One round. True if more rows may be waiting."""
        store = self._store
        async with self._db.transaction() as sql:
            if (state := await store.lock(sql)) is None:
                return False
            last = await store.head(sql)
            tree = await store.frontier(sql, last.checkpoint.size if last else 0)
            if last and tree.root != last.checkpoint.root:
                raise ProofError("the stored hashes do not lead to the last checkpoint's root")
            await self._refuse_if_rewritten(sql, last)
            keys, has_more = await self._next_keys(sql, state)
            keys = list(filter(self._source.is_key, keys))
            sealed = await store.positions(sql, keys)
            this = model.Round(self._source.log, last, tree, state, secrets.token_bytes)
            for record in await self._source.read(sql, list(set(keys) - sealed.keys())):
                this.add(record)
            if not has_more:
                this.close_past_hours()
            if head := this.head(self._signers):
                await store.save(sql, this.leaves, head)
        if latest := head or last:
            self._seen = latest.checkpoint
            self._note_size(latest.checkpoint.size)
        return has_more

    def _note_size(self, size: int) -> None:
        metrics.SIZE.labels(self._source.log).set(size)
        if size != self._size:
            self._size = size
            self._on_growth()

    async def _refuse_if_rewritten(self, sql: Connection, last: model.Head | None) -> None:
        """Or whoever has only the database could rebuild the tree, and have it signed here."""
        seen = self._seen
        if not self._signers or seen is None:
            return
        if last is None:
            raise ProofError("the log has been emptied")
        if last.checkpoint != seen and not model.is_signed_by(last, self._signers):
            spans = consistency_spans(seen.size, last.checkpoint.size)
            last.checkpoint.verify_extends(seen, await self._store.hashes(sql, spans))

    async def _next_keys(self, sql: Connection, state: model.State) -> tuple[list[str], bool]:
        """The backlog comes first, so that old rows are filed under their own times."""
        if state.backlog_after is not None:
            keys = await self._source.keys_after(sql, state.backlog_after, BATCH, model.Bounds())
            await self._store.move_on(sql, keys[-1] if len(keys) == BATCH else None)
            return keys, True
        if state.restored:
            await self._store.move_on(sql, None)
        keys = await self._store.take_queued(sql, BATCH)
        return keys, len(keys) == BATCH
