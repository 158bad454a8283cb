"""Answers for the feed: a sealed log's leaves as events, a page at a time."""

from collections.abc import Awaitable, Callable, Sequence
from typing import Any, TypeAlias

from cardclash_proto.bus.v1.calls_pb2 import Caller
from cardclash_proto.v1.feed_pb2 import FeedEvent, FeedRestore, ReadFeedRequest, ReadFeedResponse
from cardclash_runtime.bus.calls import Calls
from cardclash_runtime.database.connections import Sql
from cardclash_runtime.errors import ApiError, invalid
from cardclash_runtime.sealing.handlers import Proofs
from cardclash_runtime.sealing.sealer import Source
from cardclash_runtime.sealing.wire import CARRIER
from cardclash_seal.checkpoints import Checkpoint
from cardclash_seal.cursors import NOW, Cursor
from cardclash_seal.errors import MalformedError, ProofError
from cardclash_seal.leaves import Beginning, Leaf, Record

# Few, since parsing them holds up the event loop.
MAX_EVENTS = 100

# An event for each record, in order, with only its match or transfer set.
Describe: TypeAlias = Callable[[Sql, Sequence[Any]], Awaitable[list[FeedEvent]]]


class Feed:
    def __init__(self, proofs: Proofs, source: Source, describe: Describe) -> None:
        self._proofs = proofs
        self._log = source.log
        self._store = source.store
        self._describe = describe

    def answer_on(self, calls: Calls) -> None:
        calls.answer(ReadFeedRequest, self.read, CARRIER)

    async def read(self, request: ReadFeedRequest, caller: Caller) -> ReadFeedResponse:
        after = None if request.after in ("", NOW) else self._cursor(request.after)
        limit = min(request.limit or MAX_EVENTS, MAX_EVENTS)
        async with self._proofs.reading() as sql:
            head = (await self._proofs.head(sql, signed=False)).checkpoint
            # The leaf that the reader has comes first. Leaf 0 is no event.
            last = after.index if after else head.size - 1 if request.after else 0
            span = range(last, head.size)[: limit + 1]
            stored = [leaf for _, leaf in await self._store.leaves(sql, span)]
            if after and not (stored and after.names(stored[0])):
                raise await self._lost(sql, after, head)
            cursors = [
                Cursor.at(self._log, head.origin, index, leaf)
                for index, leaf in zip(span, stored, strict=True)
            ]
            events = await self._events(sql, cursors[1:], stored[1:])
        return ReadFeedResponse(
            events=events, cursor=str(cursors[-1]), behind=head.size - span.stop
        )

    def _cursor(self, text: str) -> Cursor:
        try:
            cursor = Cursor.parse(text)
        except MalformedError as error:
            raise invalid(str(error)) from None
        if cursor.log is not self._log:
            raise invalid(f"that is a cursor of the log `{cursor.log}`, not of `{self._log}`")
        return cursor

    async def _events(
        self, sql: Sql, cursors: Sequence[Cursor], stored: Sequence[bytes]
    ) -> list[FeedEvent]:
        leaves = [_parsed(at.index, leaf) for at, leaf in zip(cursors, stored, strict=True)]
        records = [leaf.content for leaf in leaves if isinstance(leaf.content, Record)]
        described = iter(await self._describe(sql, records) if records else ())
        events = []
        for cursor, leaf in zip(cursors, leaves, strict=True):
            if isinstance(content := leaf.content, Record):
                event = next(described)
            elif isinstance(content, Beginning) and content.continues:
                restore = FeedRestore(old_origin=content.continues.origin, origin=content.origin)
                event = FeedEvent(restore=restore)
            else:
                continue
            event.cursor, event.index, event.filed_at_ms = str(cursor), cursor.index, leaf.filed_ms
            events.append(event)
        return events

    async def _lost(self, sql: Sql, after: Cursor, head: Checkpoint) -> ApiError:
        old = await self._store.head(sql, after.origin)
        if old is None:
            why = (
                "it is another server's, or this one was restored from a backup that is older than"
                " the cursor's origin. Go on from an earlier cursor, or read from the start"
            )
        elif after.origin != head.origin and (kept := old.checkpoint.size) <= after.index:
            [(_, leaf)] = await self._store.leaves(sql, range(kept - 1, kept))
            last_kept = Cursor.at(self._log, head.origin, kept - 1, leaf)
            why = (
                f"the server was restored from a backup, which undid the events from index {kept}"
                f" on. Drop those, and go on after {last_kept}"
            )
        else:
            why = (
                "the database has lost commits, as in a fail-over. Go on from the latest earlier"
                " cursor that is accepted, and drop the events that you had after it"
            )
        return ApiError("CURSOR_LOST", f"the log `{self._log}` lacks this cursor's event: {why}")


def _parsed(index: int, leaf: bytes) -> Leaf:
    try:
        return Leaf.parse(leaf)
    except MalformedError as error:
        raise ProofError(f"leaf {index}: {error}") from None
