"""Shares commits between matches, and tells players nothing until it is durable.

Matches run ahead in memory. Each round cuts a batch: the new log rows of every changed match, and
the views and answers as they stand at that moment. The mail goes out once the rows are committed.
"""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field

import structlog

from cardclash_match import metrics
from cardclash_match.hosting.audience import Audience
from cardclash_match.hosting.live import LiveMatch
from cardclash_match.hosting.model import EndingRow, ending_row
from cardclash_match.hosting.store import Store
from cardclash_match.logs.bugs import report_bug
from cardclash_match.logs.model import LogRow
from cardclash_proto.bus.v1.link_pb2 import SeatRequest, ToGateway
from cardclash_runtime.batcher import Due
from cardclash_runtime.errors import UnavailableError, cause_of
from cardclash_runtime.tracing import commands as tracing
from cardclash_runtime.tracing.spans import Span

_RETRY_S = 0.1
_STUCK_AFTER_S = 2

log = structlog.get_logger()


@dataclass
class _Batch:
    # For each match with news for its players, the finished turns that they already know.
    turns_known: dict[LiveMatch, int] = field(default_factory=dict)
    changed: set[LiveMatch] = field(default_factory=set)
    # Those with news that is for them alone: (match, player).
    private: set[tuple[LiveMatch, str]] = field(default_factory=set)
    # Those who need the whole match: (match, player, gateway).
    newcomers: set[tuple[LiveMatch, str, str]] = field(default_factory=set)
    # Those that could not be shown.
    failed: set[LiveMatch] = field(default_factory=set)
    stand_ins: list[tuple[LogRow, EndingRow]] = field(default_factory=list)
    mail: dict[str, ToGateway] = field(default_factory=lambda: defaultdict(ToGateway))
    revealed_at_s: list[float] = field(default_factory=list)
    spans: list[Span] = field(default_factory=list)
    saved: asyncio.Event = field(default_factory=asyncio.Event)


class Journal:
    def __init__(
        self,
        store: Store,
        matches: dict[str, LiveMatch],
        send: Callable[[Mapping[str, ToGateway]], Awaitable[None]],
        linger_s: float,
        on_ended: Callable[[], None] | None = None,
        audience: Audience | None = None,
    ) -> None:
        self._audience = audience
        self._store = store
        self._matches = matches
        self._send = send
        self._on_ended = on_ended
        self._batch = _Batch()
        self._number = 0
        self._due = Due(linger_s)
        # Of the commit in progress: when it began, and why it last failed.
        self._committing: tuple[float, str] | None = None

    def trouble(self) -> str:
        if self._committing is None:
            return ""
        since_s, cause = self._committing
        return cause if asyncio.get_running_loop().time() - since_s > _STUCK_AFTER_S else ""

    def changed(self, match: LiveMatch, turns_known: int | None) -> None:
        """`turns_known` is None if the change is nothing that players are told."""
        self._batch.changed.add(match)
        if turns_known is not None:
            self._batch.turns_known.setdefault(match, turns_known)
        self._due.soon()

    def changed_for(self, match: LiveMatch, player_id: str) -> None:
        """Something that is not logged, and that the other seats must not learn of."""
        self._batch.private.add((match, player_id))
        self._due.soon()

    def revealed(self, now_s: float) -> None:
        self._batch.revealed_at_s.append(now_s)
        self.hurry()

    def introduce(self, match: LiveMatch, player_id: str, gateway_id: str) -> None:
        self._batch.newcomers.add((match, player_id, gateway_id))
        self._due.soon()

    def trace(self, command: SeatRequest) -> None:
        self._batch.spans += tracing.at_worker(command)

    def end_with(self, stand_in: LogRow, ending: EndingRow) -> None:
        """For a match that is ours, but not in memory."""
        self._batch.stand_ins.append((stand_in, ending))
        self.hurry()

    def mail_for(self, gateway_id: str) -> ToGateway:
        self._due.soon()
        return self._batch.mail[gateway_id]

    def hurry(self) -> asyncio.Event:
        """Commit now. The event is set once all that has happened so far is durable and sent."""
        self._due.now()
        return self._batch.saved

    async def run(self) -> None:
        while True:
            await self._due.wait()
            await self.flush()

    async def flush(self) -> None:
        self._due.clear()
        batch, self._batch = self._batch, _Batch()
        _write_mail(batch)  # first, since it may void a match
        public_mail = self._audience.write(batch.turns_known) if self._audience else None
        rows = [row for match in batch.changed if (row := match.take_unsaved())]
        ended = [match for match in batch.changed if match.table.ending]
        endings = [_ending_of(match) for match in ended]
        for stand_in, ending in batch.stand_ins:
            rows.append(stand_in)
            endings.append(ending)
        with tracing.committing(batch.spans, len(rows)):
            await self._commit(rows, endings)
        if endings and self._on_ended:
            self._on_ended()
        await self._send(batch.mail)
        if self._audience and public_mail:
            await self._audience.send(public_mail)
        batch.saved.set()
        now_s = asyncio.get_running_loop().time()
        for since_s in batch.revealed_at_s:
            metrics.REVEAL.observe(now_s - since_s)
        for ending in endings:
            self._forget(ending)

    async def _commit(self, rows: list[LogRow], endings: list[EndingRow]) -> None:
        self._number += 1
        loop = asyncio.get_running_loop()
        started_s = loop.time()
        self._committing = started_s, "the database is slow, or a table is locked"
        while True:
            try:
                await self._store.commit(self._number, rows, endings, self._matches)
                break
            except UnavailableError as error:
                self._committing = started_s, cause_of(error)
                await asyncio.sleep(_RETRY_S)
        self._committing = None
        if rows:
            metrics.COMMIT.observe(loop.time() - started_s)
            metrics.COMMIT_SIZE.observe(len(rows))

    def _forget(self, ended: EndingRow) -> None:
        self._matches.pop(ended.match_id, None)  # a hand-over empties it
        metrics.ENDED.labels(ended.game, ended.ending).inc()
        log.info("match ended", match_id=ended.match_id, reason=ended.ending)


def _ending_of(match: LiveMatch) -> EndingRow:
    try:
        return ending_row(match.logged)
    except Exception:  # noqa: BLE001 - the ending stands, without its totals
        report_bug(match.id, "summing it up")
        return ending_row(match.without_play)


def _write_mail(batch: _Batch) -> None:
    for match, turns_known in batch.turns_known.items():
        for player_id in match.seat_of:
            _write_state(batch, match, player_id, turns_known)
    for match, player_id in batch.private:
        if match not in batch.turns_known:
            _write_state(batch, match, player_id, len(match.table.past_moves))
    for match, player_id, gateway_id in batch.newcomers:
        _deliver(batch, match, player_id, gateway_id)
    for match in tuple(batch.failed):
        _end_unseen(batch, match)


def _write_state(batch: _Batch, match: LiveMatch, player_id: str, turns_known: int) -> None:
    for gateway_id in match.subscribers.gateways[player_id]:
        if (match, player_id, gateway_id) not in batch.newcomers:
            _deliver(batch, match, player_id, gateway_id, turns_known)


def _deliver(
    batch: _Batch, match: LiveMatch, player_id: str, gateway_id: str, turns_known: int | None = None
) -> None:
    """Without `turns_known`, the whole match."""
    deliveries, seat = batch.mail[gateway_id].deliveries, match.seat_of[player_id]
    update = deliveries.add(player_id=player_id).update
    try:
        if turns_known is None or match.play_missing:
            match.write_match(seat, update.match)
        else:
            match.write_state(seat, turns_known, update.match_state)
    except Exception:  # noqa: BLE001 - one match's bug ends that match alone
        del deliveries[-1]
        if match not in batch.failed:
            report_bug(match.id, "showing it")
            batch.failed.add(match)


def _end_unseen(batch: _Batch, match: LiveMatch) -> None:
    """A match that cannot be shown cannot be played. One that has just ended keeps its result."""
    match.play_missing = True
    if not match.table.ending:
        match.void(match.logged.at_ms)
        batch.changed.add(match)
    for player_id, gateways in match.subscribers.gateways.items():
        for gateway_id in gateways:
            _deliver(batch, match, player_id, gateway_id)
