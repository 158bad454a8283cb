"""Hands events to their handlers, and sets aside the ones that can never be handled.

A handler takes a batch, commits its effects, and is idempotent on each event's match id. It raises
UnavailableError to have the batch delivered again later. Any other exception is the event's fault.
"""

import hashlib
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from typing import Any, TypeVar

import structlog
from google.protobuf.message import DecodeError, Message
from sqlalchemy import LargeBinary, MetaData, Text, delete, func, select, tuple_
from sqlalchemy.dialects.postgresql import insert

from cardclash_proto.bus.v1 import calls_pb2, events_pb2
from cardclash_runtime import metrics
from cardclash_runtime.bus import subjects
from cardclash_runtime.database.connections import Database
from cardclash_runtime.database.statements import Rows
from cardclash_runtime.database.tables import set_aside_table
from cardclash_runtime.errors import UnavailableError
from cardclash_runtime.ids import unix_ms
from cardclash_runtime.tracing import matches as tracing

M = TypeVar("M", bound=Message)

_MAX_LISTED = 100
_MAX_ERROR_CHARS = 500
_MAX_REMEMBERED = 50_000

_KEYS = Rows("handled", subject=Text, digest=LargeBinary)

log = structlog.get_logger()


def _digest(body: bytes) -> bytes:
    return hashlib.sha256(body).digest()


class Inbox:
    def __init__(self, db: Database, service: str) -> None:
        self._db = db
        self._service = service
        table = set_aside_table(MetaData(service))
        self._set_aside = insert(table).on_conflict_do_nothing()
        self._count = select(func.count()).select_from(table)
        self._oldest = select(table).order_by(table.c.at).limit(_MAX_LISTED)
        self._forget = delete(table).where(
            tuple_(table.c.subject, table.c.digest).in_(select(_KEYS.table))
        )
        # The subject and digest of each event that has been handled since the last count.
        self._handled: deque[tuple[str, bytes]] = deque(maxlen=_MAX_REMEMBERED)
        self.handlers: dict[str, tuple[type[Message], Callable[[Any], Awaitable[None]]]] = {}
        # How often the flow of events has started or resumed. Some may have been lost each time.
        self.interruptions = 0

    def on(self, subject: str, kind: type[M], handle: Callable[[list[M]], Awaitable[None]]) -> None:
        self.handlers[subject] = kind, handle

    async def deliver(self, subject: str, bodies: Sequence[bytes]) -> None:
        """When this returns, every event has been handled or set aside."""
        error = await self._try(subject, bodies)
        if error is None:
            self._handled.extend((subject, _digest(body)) for body in bodies)
            return
        if len(bodies) > 1:
            half = len(bodies) // 2
            await self.deliver(subject, bodies[:half])
            await self.deliver(subject, bodies[half:])
            return
        match_id = self._match_id(subject, bodies[0])
        log.error("event set aside", subject=subject, match_id=match_id, exc_info=error)
        await self._db.execute(
            self._set_aside,
            subject=subject,
            digest=_digest(bodies[0]),
            body=bodies[0],
            error=ascii(error)[:_MAX_ERROR_CHARS],
        )

    async def _try(self, subject: str, bodies: Sequence[bytes]) -> Exception | None:
        kind, handle = self.handlers[subject]
        try:
            events = [kind.FromString(body) for body in bodies]
            with tracing.handling(self._service, subject, events):
                await handle(events)
        except UnavailableError:
            raise
        except Exception as error:  # noqa: BLE001 - the caller records it
            return error
        return None

    def _match_id(self, subject: str, body: bytes) -> str:
        try:
            event: Any = self.handlers[subject][0].FromString(body)
        except DecodeError:
            return ""
        return str(event.summary.id if isinstance(event, events_pb2.MatchEnded) else event.match_id)

    async def measure(self) -> None:
        """Count the events set aside, after dropping those that a repeat has made good."""
        handled = set(self._handled)
        count = await self._db.value(self._count)
        if count and handled:
            await self._db.execute(self._forget, **_KEYS.bind(handled))
            count = await self._db.value(self._count)
        while self._handled and self._handled[0] in handled:
            self._handled.popleft()
        metrics.SET_ASIDE.set(count)

    async def list_set_aside(
        self, request: calls_pb2.ListSetAside, caller: calls_pb2.Caller
    ) -> calls_pb2.SetAsideList:
        answer = calls_pb2.SetAsideList()
        for row in await self._db.fetch(self._oldest):
            if request.redrive and await self._try(row.subject, [row.body]) is None:
                await self._db.execute(self._forget, **_KEYS.bind([(row.subject, row.digest)]))
                answer.redriven += 1
                continue
            answer.events.add(
                consumer=subjects.consumer(self._service, row.subject),
                match_id=self._match_id(row.subject, row.body),
                error=row.error,
                at_ms=unix_ms(row.at),
            )
        return answer
