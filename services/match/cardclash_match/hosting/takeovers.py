"""How matches pass between workers: from one that is gone, or from one that is leaving."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Mapping
from contextlib import suppress
from functools import partial

import structlog

from cardclash_log import views
from cardclash_match import metrics
from cardclash_match.hosting import model
from cardclash_match.hosting.host import Host
from cardclash_match.hosting.live import LiveMatch
from cardclash_match.hosting.model import LeftOff, Silence
from cardclash_match.hosting.store import Store
from cardclash_match.logs.store import read_logs
from cardclash_match.settings import MatchSettings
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
        store: Store,
        ask_to_subscribe: Callable[[Iterable[tuple[str, str]]], Awaitable[None]],
        settings: MatchSettings,
        arriving: asyncio.Lock,
    ) -> None:
        """`arriving` is held while a match is ours in the database and not yet in memory."""
        self._host = host
        self._store = store
        self._ask_to_subscribe = ask_to_subscribe
        self._settings = settings
        self._arriving = arriving
        self._open = True
        self._unreadable: set[str] = set()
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
            known = self._host.matches.keys() | self._unreadable
            names = await self._store.adopt_orphans()
            orphans = [m for m in names if m not in known]
            for start in range(0, len(orphans), _LOGS_PER_READ):
                some = orphans[start : start + _LOGS_PER_READ]
                logs = await read_logs(self._store.db, some)
                left_off = await self._store.left_off(some) if self._settings.resumes else {}
                taken = [self._take(m, logs[m], names[m], left_off.get(m)) for m in logs]
                # Its players may never have been told that it started.
                await self._ask_to_subscribe(
                    (player_id, m.id) for m in taken if m for player_id in m.seat_of
                )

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
        self, match_id: str, stored: list[bytes], names: Mapping[str, str], left_off: LeftOff | None
    ) -> LiveMatch | None:
        host = self._host
        try:
            logged = views.read_log(stored)
        except (ValueError, LookupError) as error:
            # Damaged, or a later version's. Crashing would void this worker's other matches, and
            # then the next adopter's. Its pot stays open, which raises an alert.
            log.error("a live log cannot be read", match_id=match_id, cause=type(error).__name__)
            self._unreadable.add(match_id)
            return None
        age_s = model.age_ms(logged, left_off, now_ms()) / 1000
        by_seat = [names.get(who.player_id, "") for who in logged.table.start.occupants]
        match = LiveMatch(logged, len(stored), host.now_s() - age_s, by_seat)
        host.add(match)
        for command in model.taking_over(logged, left_off, match.at_ms(host.now_s())):
            host.apply(match, command)
        _count(match, left_off)
        return match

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

    async def hand_over(self, save: Callable[[], asyncio.Event]) -> None:
        """Give up every match, once all that it has done is durable and its players are told."""
        await self.close()
        hosted = self._host.release()
        await save().wait()
        give = partial(self._store.hand_over, hosted, self._settings.stall_s)
        await wait_for("the database", give)
        log.info("matches handed over", matches=len(hosted))


def _count(match: LiveMatch, left_off: LeftOff | None) -> None:
    if left_off and not match.table.ending:
        metrics.RESUMED.inc()
        metrics.RESUME_GAP.observe(left_off.gap_s)
        log.info("match resumed", match_id=match.id, gap_s=round(left_off.gap_s, 1))
    else:
        metrics.TAKEN_OVER.inc()
        log.warning("match taken over", match_id=match.id)
