"""Starts a match for each pairing."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable

import structlog

from cardclash_engine.table import events
from cardclash_engine.table.commands import Abort, ResumeClock, StopClock
from cardclash_engine.table.state import begin
from cardclash_log import chain, codec, views
from cardclash_log.games import BY_NAME
from cardclash_match import metrics
from cardclash_match.hosting import model
from cardclash_match.hosting.host import Host
from cardclash_match.hosting.live import LiveMatch
from cardclash_match.hosting.model import PersonRow
from cardclash_match.hosting.stand_ins import as_order, can_stand_in
from cardclash_match.hosting.store import Store, live_or_ended, order_void
from cardclash_match.logs.bugs import report_bug
from cardclash_match.logs.model import LogRow
from cardclash_match.settings import MatchSettings
from cardclash_proto.bus.v1.events_pb2 import Pairing
from cardclash_proto.log.v1.log_pb2 import Append
from cardclash_runtime.database.clock import database_now_ms
from cardclash_runtime.errors import UnavailableError
from cardclash_runtime.ids import now_ms

_RETRY_S = 0.1

log = structlog.get_logger()


class Intake:
    def __init__(
        self,
        host: Host,
        store: Store,
        ask_to_subscribe: Callable[[Iterable[tuple[str, str]]], Awaitable[None]],
        settings: MatchSettings,
        draw_seed: Callable[[], bytes],
    ) -> None:
        self._host = host
        self._store = store
        self._ask_to_subscribe = ask_to_subscribe
        self._settings = settings
        self._draw_seed = draw_seed
        # Between its claim and its arrival in memory, a new match would look like an orphan.
        self.arriving = asyncio.Lock()
        self._open = True

    async def close(self) -> None:
        self._open = False
        async with self.arriving:
            pass  # a claim that was under way has ended

    async def start(self, pairings: list[Pairing]) -> None:
        host = self._host
        async with self.arriving:
            if not self._open:
                raise UnavailableError("this worker is stopping")
            fresh = {p.match_id: p for p in pairings if p.match_id not in host.matches}
            starts = [await self._prepare_or_void(pairing) for pairing in fresh.values()]
            people = [person for pairing in fresh.values() for person in model.people_in(pairing)]
            won = await self._claim([row for _, row in starts], people)
            started = [match for match, _ in starts if match and match.id in won]
            for match in started:
                self._admit(match, model.has_expired(fresh[match.id], won[match.id]))
        await self._ask_to_subscribe((player_id, m.id) for m in started for player_id in m.seat_of)

    async def _claim(self, starts: list[LogRow], people: list[PersonRow]) -> dict[str, int]:
        """A claim that failed may have been committed. Left so, its matches would be orphans."""
        give_up_at_s = self._host.now_s() + self._settings.grace_s
        is_retry = False
        while True:
            try:
                won = await self._store.claim(starts, people)
                return await self._store.claimed(starts) if is_retry else won
            except UnavailableError:
                if not self._open or self._host.now_s() > give_up_at_s:
                    raise
            is_retry = True
            await asyncio.sleep(_RETRY_S)

    async def _prepare_or_void(self, pairing: Pairing) -> tuple[LiveMatch | None, LogRow]:
        """What we cannot host is left to other workers until it expires, and is then refunded."""
        try:
            match, row = self._prepare(pairing)
        except Exception:
            if not can_stand_in(pairing) or not await self._has_expired(pairing):
                raise
            # This may be a late copy, of a pairing that another worker has started.
            if not any(await live_or_ended(self._store.db, [pairing.match_id])):
                report_bug(pairing.match_id, "starting it")
                # Its claim is an empty log, for which the next look for orders finds a stand-in.
                await order_void(self._store.db, pairing.match_id, as_order(pairing))
            return None, LogRow(pairing.match_id, 0, head=self._draw_seed(), events=b"")
        # An expired pairing is voided before any bot moves.
        if model.has_unknown_bot(match.table.start) and not await self._has_expired(pairing):
            raise ValueError("the pairing names a bot that this version does not have")
        return match, row

    async def _has_expired(self, pairing: Pairing) -> bool:
        return model.has_expired(pairing, await database_now_ms(self._store.db))

    def _prepare(self, pairing: Pairing) -> tuple[LiveMatch, LogRow]:
        start = model.start_of(pairing, self._draw_seed(), self._settings.clocks, now_ms())
        stored = codec.encode(BY_NAME[start.game], start, at_ms=0)
        logged = views.Logged(begin(start), chain.head_of([stored]), at_ms=0)
        match = LiveMatch(logged, 1, self._host.now_s(), [p.name for p in pairing.players])
        return match, LogRow(match.id, 0, logged.head, Append(events=[stored]).SerializeToString())

    def _admit(self, match: LiveMatch, has_expired: bool) -> None:
        host, start = self._host, match.table.start
        host.add(match)
        metrics.STARTED.labels(start.game, start.kind.value).inc()
        log.info("match started", match_id=match.id, game=start.game, fee=start.fee)
        if has_expired:
            host.apply(match, Abort(events.EndReason.EXPIRED))
        elif host.now_s() - match.origin_s > self._settings.stall_s:
            host.apply(match, StopClock(events.OutageCause.DATABASE, since_ms=0))
            host.apply(match, ResumeClock())
