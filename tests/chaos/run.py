"""One chaos run: players, faults and a reader of the ledger, all at once, and then the verdict."""

import asyncio
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass

import psycopg

from tests.chaos.faults import FAULTS_IN_A_BURST
from tests.chaos.feed import feed_readers
from tests.chaos.players import Players
from tests.chaos.verdict import RECOVERY_S, judge
from tests.support import invariants
from tests.support.admin_sql import admin_sql

_READ_EVERY_S = 2
# The longest wait for the players to make progress, on a machine that may be very busy.
_PATIENCE_S = 120


@dataclass(frozen=True)
class Goal:
    """Faults go on until both numbers are reached, or the schedule ends."""

    matches: int
    faults: int
    concurrency: int
    # From the end of each burst until a Join that was sent after it has led to a match.
    back_within_s: float
    # The players of each tournament. They play one after another while the faults last.
    entrants: int = 0


class Run:
    def __init__(self, rig, goal, say):
        self.faults = Counter()
        self.ledger_reads = 0
        self.back_after_s = []
        self._rig = rig
        self._goal = goal
        self._say = say
        self._broken = {}
        self._players = Players(rig.stack, goal.concurrency, goal.entrants)
        self._begun = []
        self._feeds = feed_readers(rig.stack)
        self._cut_short = False

    def cut_short(self):
        """Begin no more faults, and go on to the verdict."""
        self._cut_short = True

    async def play(self, schedule):
        async with self._players as players, asyncio.TaskGroup() as tasks:
            reading = [tasks.create_task(self._keep_reading())]
            reading += [tasks.create_task(feed.keep_reading()) for feed in self._feeds]
            await self._inflict(schedule)
            calm_since = time.time() - sum(self.back_after_s[-1:])
            # New matches must be played again, and every player must see its last one paid.
            self._cut_short = False
            await self._until("completed", players.count("completed") + self._goal.concurrency)
            await players.stop()
            for task in reading:
                task.cancel()
        self._say("replaying every log")
        async with admin_sql(self._rig.admin_url) as sql:
            self._note(await self._until_none(invariants.unfinished, sql))
            self._note(await self._until_none(invariants.broken_seals, sql))
            verdict = await judge(sql, players, self._rig, calm_since, self._feeds, self._begun)
        verdict.violations[:0] = self._broken
        return verdict

    def _note(self, violations):
        for violation in violations:
            if violation not in self._broken:
                self._broken[violation] = None
                self._say(violation)

    async def _inflict(self, schedule):
        goal, count = self._goal, self._players.count
        for burst in schedule:
            # Bursts wait for play, which spreads them evenly however fast the machine is.
            await self._until("ended", goal.matches * min(1, self.faults.total() / goal.faults))
            is_enough = self.faults.total() >= goal.faults and count("ended") >= goal.matches
            if self._cut_short or is_enough:
                return
            await self._burst(burst)
            await self._until_play_is_back(burst)

    async def _burst(self, burst):
        loop, count, struck = asyncio.get_running_loop(), self._players.count, []

        def begun(fault):
            self._begun.append(time.time())
            so_far = f"{count('ended')} matches, {count('picks_by_the_clock')} picks by the clock"
            self._say(f"{so_far}; {fault.name} {list(fault.replicas)} {fault.lasts_s:.1f} s")

        with ThreadPoolExecutor(FAULTS_IN_A_BURST) as threads:
            for wait_s, fault in burst:
                await asyncio.sleep(wait_s)
                self.faults[fault.name] += 1
                struck.append(loop.run_in_executor(threads, self._rig.inflict, fault, begun))
            failures = filter(None, await asyncio.gather(*struck, return_exceptions=True))
        self._note(f"a fault did not take its course: {failure!r}" for failure in failures)

    async def _until_play_is_back(self, burst):
        over_at = time.time()
        self._say("the burst is over")
        while self._players.newest_join_at < over_at and time.time() < over_at + _PATIENCE_S:
            await asyncio.sleep(0.1)
        self.back_after_s.append(after_s := round(time.time() - over_at, 1))
        if after_s > self._goal.back_within_s:
            names = ", ".join(fault.name for _, fault in burst)
            self._note([f"play comes back: no new match for {after_s} s after {names}"])

    async def _until(self, figure, number):
        """Gives up if the players' count of `figure` stands still."""
        last, since_s = None, 0
        while (now := self._players.count(figure)) < number and not self._cut_short:
            if now != last:
                last, since_s = now, time.monotonic()
            elif time.monotonic() - since_s > _PATIENCE_S:
                self._cut_short = True
                self._note([f"nobody stuck: no match has ended for {_PATIENCE_S} s"])
            await asyncio.sleep(0.1)

    async def _until_none(self, violations, sql):
        deadline_s = time.monotonic() + RECOVERY_S
        while (left := await violations(sql)) and time.monotonic() < deadline_s:
            await asyncio.sleep(0.2)
        return left

    async def _keep_reading(self):
        while True:
            with suppress(psycopg.OperationalError):
                async with admin_sql(self._rig.admin_url) as sql:
                    self._note(await invariants.broken_now(sql))
                    self.ledger_reads += 1
            await asyncio.sleep(_READ_EVERY_S)
