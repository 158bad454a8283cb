"""One measured run."""

import asyncio
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from cardclash_bench.crowd import Crowd
from cardclash_bench.load import BenchError
from cardclash_bench.usage import Usage, cpu_s_between, read_usage, rss_mb
from cardclash_stack.control import RunningStack
from cardclash_stack.errors import StackError


@dataclass(frozen=True)
class Window:
    """Which matches are measured."""

    matches: int
    # Played first, without thinking.
    warm_up: int = 0
    # Without it, `matches` are measured from start to finish. With it, play goes on without a
    # break, and the window is the time in which `matches` more end once every lane has begun.
    steady: bool = False
    # The lanes begin spread over this time. None is one match's length if steady, and else 0.
    stagger_s: float | None = None


@dataclass(frozen=True)
class Report:
    """docs/operators/bench.md describes each key."""

    completed: int
    voided: int
    errors: int
    cpu_ms_per_match: float | None
    p50_ms: float | None
    p99_ms: float | None
    forfeits: int
    picks_lost_to_clock: int
    overload_refusals: int
    cpu_ms_per_match_by_process: dict[str, float] | None
    bench_cpu_ms_per_match: float | None
    rss_mb_by_process: dict[str, int] | None
    wall_s: float
    matches_per_s: float
    error_reasons: dict[str, int]
    error_messages: dict[str, str]
    gave_up: str | None


class _Reading(NamedTuple):
    at_s: float
    own_cpu_s: float
    usage: dict[int, Usage] | None
    ended: int
    completed: int
    voided: int
    latencies: int


async def measure(crowd: Crowd, window: Window, stack: RunningStack | None = None) -> Report:
    """Without the local `stack` there are no figures for the server's CPU and memory."""
    before = after = gave_up = None
    try:
        if window.warm_up:
            crowd.start(window.warm_up, think=False)
            await crowd.finished()
        if window.steady:
            length_s = crowd.load.match_length_s(crowd.reveal_pause_s)
            stagger_s = length_s if window.stagger_s is None else window.stagger_s
            crowd.start(stagger_s=stagger_s)
            await asyncio.sleep(stagger_s)
            before = _read(crowd, stack)
            await crowd.until_ended(before.ended + window.matches)
            after = _read(crowd, stack)
            await crowd.stop()
        else:
            before = _read(crowd, stack)
            crowd.start(window.matches, stagger_s=window.stagger_s or 0)
            await crowd.finished()
    except BenchError as error:
        gave_up = str(error)
    after = after or _read(crowd, stack)
    return _report(crowd, before or after, after, gave_up)


def percentile_ms(ascending_s: Sequence[float], share: float) -> float | None:
    return round(ascending_s[int(len(ascending_s) * share)] * 1000, 2) if ascending_s else None


def _read(crowd: Crowd, stack: RunningStack | None) -> _Reading:
    try:
        usage = read_usage(stack) if stack else None
    except StackError:
        usage = None
    tally = crowd.tally
    counts = tally.ended, tally.completed, tally.voided, len(tally.latencies_s)
    return _Reading(time.monotonic(), time.process_time(), usage, *counts)


def _report(crowd: Crowd, before: _Reading, after: _Reading, gave_up: str | None) -> Report:
    tally = crowd.tally
    ended, wall_s = after.ended - before.ended, after.at_s - before.at_s
    latencies_s = sorted(tally.latencies_s[before.latencies : after.latencies])
    cpu_s = None
    if ended and before.usage and after.usage:
        cpu_s = cpu_s_between(before.usage, after.usage)

    def per_match(seconds: float) -> float:
        return round(seconds * 1000 / ended, 2)

    return Report(
        completed=after.completed - before.completed,
        voided=after.voided - before.voided,
        errors=tally.errors,
        cpu_ms_per_match=per_match(sum(cpu_s.values())) if cpu_s else None,
        p50_ms=percentile_ms(latencies_s, 0.5),
        p99_ms=percentile_ms(latencies_s, 0.99),
        forfeits=tally.forfeits,
        picks_lost_to_clock=tally.picks_lost_to_clock,
        overload_refusals=tally.overload_refusals,
        cpu_ms_per_match_by_process={n: per_match(s) for n, s in cpu_s.items()} if cpu_s else None,
        bench_cpu_ms_per_match=per_match(after.own_cpu_s - before.own_cpu_s) if ended else None,
        rss_mb_by_process=rss_mb(after.usage) if after.usage else None,
        wall_s=round(wall_s, 2),
        matches_per_s=round(ended / wall_s, 2) if ended else 0,
        error_reasons=dict(tally.error_reasons),
        error_messages=dict(tally.error_messages),
        gave_up=gave_up,
    )
