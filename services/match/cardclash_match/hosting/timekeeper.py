"""Moves the matches' clocks, but only across time in which the players could have played.

No deadline is acted on by the clock alone. A round first sends a probe through the database and
through every gateway. When the database and a match's own gateways have answered, whatever its
players sent before the round began has arrived, and what they should have been shown has gone out;
only then does its time move up to the round's start. So a slow gateway holds up no other's matches.
A gateway that does not answer has its seats cut off. If the database does not, no gateway is left,
or this worker itself stalls, every clock stops.
"""

import asyncio
from collections.abc import Callable
from contextlib import suppress

import structlog

from cardclash_engine.table.commands import Disconnect, ResumeClock, StopClock
from cardclash_engine.table.events import OutageCause
from cardclash_link.timing import PROBE_S
from cardclash_match import metrics
from cardclash_match.hosting.host import Host
from cardclash_match.hosting.journal import Journal
from cardclash_match.hosting.links import Links

_POLL_S = 0.04
# Rounds also renew the lease, so there is one this often even when nothing is due.
_ROUND_S = PROBE_S

log = structlog.get_logger()


class Timekeeper:
    def __init__(
        self,
        host: Host,
        journal: Journal,
        links: Links,
        stall_s: float,
        is_overloaded: Callable[[], bool],
    ) -> None:
        self._host = host
        self._journal = journal
        self._links = links
        self._stall_s = stall_s
        self._is_overloaded = is_overloaded
        self._confirmed_s = self._probed_s = host.now_s()
        self._stopped = False

    async def run(self) -> None:
        now_s = self._host.now_s
        next_round_s = 0.0
        while True:
            slept_from_s = now_s()
            await asyncio.sleep(_POLL_S)
            woke_s = now_s()
            if woke_s - slept_from_s > self._stall_s:
                self._stop(OutageCause.WORKER)
            if woke_s >= next_round_s:
                next_round_s = woke_s + _ROUND_S
                await self._ask_for_absentees(holds_lease=await self._round())
            elif self._host.next_due(woke_s):
                await self._round()
            else:
                self._links.give_up_on_silent(self._host)
                self._tick()

    async def _round(self) -> bool:
        """True if the database has only just confirmed this worker's lease."""
        host = self._host
        started_s = host.now_s()
        saved = self._journal.hurry()
        echoed = await self._links.probe(self._is_overloaded())
        with suppress(TimeoutError):
            async with asyncio.timeout(self._stall_s):
                await saved.wait()
            async with asyncio.timeout(_POLL_S):
                await echoed.wait()
        self._links.give_up_on_silent(host)
        has_stalled = host.now_s() - started_s > self._stall_s + _ROUND_S
        if has_stalled:
            self._stop(OutageCause.WORKER)
        elif not saved.is_set():
            self._stop(OutageCause.DATABASE)
        elif (since_s := self._links.end.no_gateway_since_s(host.now_s())) is not None:
            # It began when the last gateway went quiet, some rounds ago.
            self._confirmed_s = min(self._confirmed_s, since_s)
            self._stop(OutageCause.GATEWAYS)
        else:
            self._confirmed_s = started_s
            self._resume()
        self._probed_s = started_s
        self._tick()
        return saved.is_set() and not has_stalled

    def _tick(self) -> None:
        # A stopped clock falls due only when its outage has lasted long enough to void the match.
        self._host.tick(self._probed_s, self._links.end.was_behind, self._links.end.heard_until_s)

    def _stop(self, cause: OutageCause) -> None:
        host = self._host
        self._links.end.note_outage(host.now_s())
        if host.matches and not self._stopped:
            log.warning("clocks stopped", cause=cause.value, matches=len(host.matches))
            metrics.OUTAGE.set(1)
            self._stopped = True
        for match in host.matches.values():
            since_ms = max(0, int((self._confirmed_s - match.origin_s) * 1000))
            host.apply(match, StopClock(cause, since_ms))

    def _resume(self) -> None:
        if self._stopped:
            log.info("clocks resumed")
            metrics.OUTAGE.set(0)
            self._stopped = False
            for match in self._host.matches.values():
                self._host.apply(match, ResumeClock())

    async def _ask_for_absentees(self, holds_lease: bool) -> None:
        absentees = list(self._host.absentees())
        if self._links.end.absence_may_be_our_fault(self._host.now_s()):
            for match, player_id in absentees:
                self._host.apply(match, Disconnect(match.seat_of[player_id], cut_off=True))
        # Otherwise the matches may be another worker's, and asking would draw their players away.
        if holds_lease:
            await self._links.ask_to_subscribe((player, match.id) for match, player in absentees)
