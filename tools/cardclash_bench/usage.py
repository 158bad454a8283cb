"""The CPU time and memory of the local stack's processes."""

from collections import Counter
from contextlib import suppress
from typing import NamedTuple

import psutil

from cardclash_stack.control import RunningStack


class Usage(NamedTuple):
    name: str
    cpu_s: float  # with its children, live and ended
    rss_bytes: int  # without them


def read_usage(stack: RunningStack) -> dict[int, Usage]:
    """By pid."""
    found = {}
    for process in stack.status().processes:
        if process.pid is not None:
            with suppress(psutil.NoSuchProcess):
                running = psutil.Process(process.pid)
                found[process.pid] = Usage(process.name, _cpu_s(running), running.memory_info().rss)
    return found


def cpu_s_between(before: dict[int, Usage], after: dict[int, Usage]) -> dict[str, float] | None:
    """By name. None if a process was restarted, since its time went with it."""
    if before.keys() != after.keys():
        return None
    used = dict.fromkeys((usage.name for usage in after.values()), 0.0)
    for pid, usage in after.items():
        used[usage.name] += usage.cpu_s - before[pid].cpu_s
    return used


def rss_mb(usages: dict[int, Usage]) -> dict[str, int]:
    """By name, without PostgreSQL, whose processes share most of their memory."""
    total: Counter[str] = Counter()
    for usage in usages.values():
        if usage.name != "postgres":
            total[usage.name] += usage.rss_bytes
    return {name: round(size / 2**20) for name, size in total.items()}


def _cpu_s(parent: psutil.Process) -> float:
    while True:
        family = [parent, *parent.children(recursive=True)]
        try:
            return sum(sum(member.cpu_times()[:4]) for member in family)
        except psutil.NoSuchProcess as gone:
            # The time of a child that ended meanwhile has moved to its parent, so count again.
            if gone.pid == parent.pid:
                raise
