"""How matches pass between workers: from one that is gone, or from one that is leaving."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import partial

import structlog

from cardclash_engine.table.commands import Abort
from cardclash_engine.table.events import EndReason
from cardclash_log import views
from cardclash_match import metrics
from cardclash_match.hosting import model
from cardclash_match.hosting.host import Host
from cardclash_match.hosting.journal import Journal
from cardclash_match.hosting.live import LiveMatch
from cardclash_match.hosting.model import Gap, Silence
from cardclash_match.hosting.stand_ins import can_stand_in, stand_in_for
from cardclash_match.hosting.store import Store
from cardclash_match.logs.model import LogRow, intact_events
from cardclash_match.logs.store import read_rows
from cardclash_match.settings import MatchSettings
from cardclash_proto.bus.v1.events_pb2 import Pairing
from cardclash_runtime.errors import UnavailableError
from cardclash_runtime.ids import now_ms
from cardclash_runtime.service.life_cycle import wait_for

_LOGS_PER_READ = 100
_LOOK_FOR_SUCCESSORS_S = 0.25

log = structlog.get_logger()


class TakeOvers:
    def __init__(
        self,
        host: Host,
        journal: Journal,
        store: Store,
        ask_to_subscribe: Callable[[Iterable[tuple[str, str]]], Awaitable[None]],
        settings: MatchSettings,
        arriving: asyncio.Lock,
    ) -> None:
        """`arriving` is held while a match is ours in the database and not yet in memory."""
        self._host = host
        self._journal = journal
        self._store = store
        self._ask_to_subscribe = ask_to_subscribe
        self._settings = settings
        self._arriving = arriving
        self._open = True
        self._unreadable: set[str] = set()
        self._must_note_unreadable = False
        self._stood_in_for: set[str] = set()  # until that has been committed
        self._watched_since_s: dict[Silence, float] = {}

    async def close(self) -> None:
        async with self._arriving:
            self._open = False

    # Taking matches.

    async def take_over(self) -> None:
        """Resume or end each match that is nobody's, or is ours but not in memory."""
        await self._revoke_lapsed_leases()
        async with self._arriving:
            if not self._open:
                return
            known = self._host.matches.keys() | self._unreadable | self._stood_in_for
            names = await self._store.adopt_orphans(self._settings.stall_s)
            self._stood_in_for &= names.keys()
            orphans = sorted(names.keys() - known)
            self._must_note_unreadable |= bool(orphans)
            for start in range(0, len(orphans), _LOGS_PER_READ):
                some = orphans[start : start + _LOGS_PER_READ]
                logs = await read_rows(self._store.db, some)
                gaps = await self._store.gaps(some, self._settings.resumes)
                taken = [self._take(m, logs[m], names[m], gaps.get(m, Gap())) for m in logs]
                # Its players may never have been told that it started.
                await self._ask_to_subscribe(
                    (player_id, m.id) for m in taken if m for player_id in m.seat_of
                )
            if self._must_note_unreadable:
                await self._store.note_unreadable(self._unreadable)
                self._must_note_unreadable = bool(self._unreadable)
            for match_id, pairing in (await self._store.void_orders()).items():
                await self._void(match_id, Pairing.FromString(pairing), names.get(match_id, {}))
            metrics.UNREADABLE.set(len(self._unreadable))

    async def _void(self, match_id: str, pairing: Pairing, names: Mapping[str, str]) -> None:
        """Only a match's worker ends it, and in its commit, so an order makes no second ending."""
        if (match := self._host.matches.get(match_id)) and not match.table.ending:
            self._host.apply(match, Abort(EndReason.SERVER_RESTARTED))
        elif match_id in self._unreadable and can_stand_in(pairing):
            rows = (await read_rows(self._store.db, [match_id]))[match_id]
            gaps = await self._store.gaps([match_id], resuming=False)
            # It may have been mended since, and then it has the last word.
            if not self._take(match_id, rows, names, gaps.get(match_id, Gap())):
                clocks = self._settings.clocks
                self._journal.end_with(*stand_in_for(pairing, rows, clocks, now_ms()))
                self._stood_in_for.add(match_id)
            self._unreadable.remove(match_id)
        else:
            return
        metrics.VOID_ORDERS.inc()
        log.warning("match ended on an operator's order", match_id=match_id)

    async def _revoke_lapsed_leases(self) -> None:
        watch_s = 2 * self._settings.stall_s
        # If the database does not answer, the watch begins again.
        watched, self._watched_since_s = self._watched_since_s, {}
        silent = await self._store.silent_workers(max(0, self._settings.lease_s - watch_s))
        now_s = self._host.now_s()
        self._watched_since_s = model.keep_watching(watched, silent, now_s)
        for silence in model.lapsed_leases(self._watched_since_s, now_s, watch_s):
            await self._store.revoke_lease(silence)

    def _take(
        self, match_id: str, rows: Sequence[LogRow], names: Mapping[str, str], gap: Gap
    ) -> LiveMatch | None:
        host = self._host
        try:
            stored = intact_events(rows)
            unplayed = views.read_without_play(stored)
        except Exception as error:  # noqa: BLE001
            # Damaged, or a later version's. Crashing would void this worker's other matches, and
            # then the next adopter's. It waits for an operator, who may be able to mend it.
            log.error("a live log cannot be read", match_id=match_id, cause=ascii(error)[:200])
            self._unreadable.add(match_id)
            return None
        resumable_gap_s = gap.seconds if gap.may_resume else None
        try:
            logged = views.read_log(stored)
            match = self._rebuilt(logged, len(stored), names, gap.seconds)
            steps = model.taking_over(logged, resumable_gap_s, match.at_ms(host.now_s()))
        except Exception:  # noqa: BLE001
            match, steps = self._rebuilt(unplayed, len(stored), names, gap.seconds), []
            match.play_missing = True
            host.void_for_bug(match, "taking it over")
        host.add(match)
        for command in steps:
            host.apply(match, command)
        _count(match, resumable_gap_s)
        return match

    def _rebuilt(
        self, logged: views.Logged, length: int, names: Mapping[str, str], gap_s: float | None
    ) -> LiveMatch:
        age_s = model.age_ms(logged, gap_s, now_ms()) / 1000
        by_seat = [names.get(who.player_id, "") for who in logged.table.start.occupants]
        return LiveMatch(logged, length, self._host.now_s() - age_s, by_seat)

    # Giving them away.

    async def wait_for_successor(self, hurried: asyncio.Event) -> None:
        """Matches are played on here for as long as no other worker would resume them."""
        has_withdrawn = False
        while self._host.matches and not hurried.is_set():
            with suppress(UnavailableError):
                if has_withdrawn and await self._store.has_successor(self._settings.stall_s):
                    return
                await self._store.offer_to_resume(False)
                has_withdrawn = True
            # Also before the first look, or workers that leave together would count on each other.
            await asyncio.sleep(_LOOK_FOR_SUCCESSORS_S)

    async def hand_over(self) -> None:
        """Give up every match, once all that it has done is durable and its players are told."""
        await self.close()
        hosted = self._host.release()
        await self._journal.hurry().wait()
        give = partial(self._store.hand_over, hosted, self._settings.stall_s)
        await wait_for("the database", give)
        log.info("matches handed over", matches=len(hosted))


def _count(match: LiveMatch, gap_s: float | None) -> None:
    if gap_s is not None and not match.table.ending:
        metrics.RESUMED.inc()
        metrics.RESUME_GAP.observe(gap_s)
        log.info("match resumed", match_id=match.id, gap_s=round(gap_s, 1))
    else:
        metrics.TAKEN_OVER.inc()
        log.warning("match taken over", match_id=match.id)
