"""Plays many seeded matches on all cores. The outcome does not depend on how many there are."""

import hashlib
import multiprocessing
import os
import signal
import threading
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from typing import TypeVar

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

OutcomeT = TypeVar("OutcomeT", bound=Hashable)

_BATCH_MATCHES = 250


def match_key(seed: int, index: int) -> bytes:
    """The key of a simulation's match number `index`, from 0."""
    return hashlib.sha256(f"simulate/{seed}/{index}".encode()).digest()


def run_matches(
    play: Callable[[int, bytes], OutcomeT],
    matches: int,
    *,
    seed: int,
    jobs: int | None = None,
    label: str = "Playing",
) -> Counter[OutcomeT]:
    """Count the outcomes of `play(index, key)`, with a progress bar if stderr is a terminal.

    `play` goes to other processes, so it is a module's function or a `partial` of one.
    """
    batches = [
        range(start, min(start + _BATCH_MATCHES, matches))
        for start in range(0, matches, _BATCH_MATCHES)
    ]
    outcomes: Counter[OutcomeT] = Counter()
    with progress_bar() as progress:
        task = progress.add_task(label, total=matches)
        for counts in _map(partial(_play_batch, play, seed), batches, jobs or _usable_cores()):
            outcomes.update(counts)
            progress.update(task, advance=counts.total(), refresh=True)
    return outcomes


def progress_bar() -> Progress:
    console = Console(stderr=True)
    return Progress(
        *Progress.get_default_columns(),
        MofNCompleteColumn(),
        console=console,
        # Refreshing by itself takes a thread, and a process with threads cannot safely fork.
        auto_refresh=False,
        transient=True,
        redirect_stdout=False,
        disable=not console.is_terminal,
    )


def _play_batch(
    play: Callable[[int, bytes], OutcomeT], seed: int, batch: range
) -> Counter[OutcomeT]:
    return Counter(play(index, match_key(seed, index)) for index in batch)


def _map(
    work: Callable[[range], Counter[OutcomeT]], batches: Sequence[range], jobs: int
) -> Iterator[Counter[OutcomeT]]:
    workers = min(jobs, len(batches))
    if workers <= 1:
        yield from map(work, batches)
        return
    pool = ProcessPoolExecutor(workers, initializer=_follow_the_parent)
    try:
        yield from pool.map(work, batches)
    finally:
        pool.shutdown(cancel_futures=True)


def _follow_the_parent() -> None:
    """A worker leaves Ctrl-C to its parent, and ends when the parent does, even if it is killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_with_the_parent, daemon=True).start()


def _exit_with_the_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent, "only workers call this"
    parent.join()
    os._exit(1)


def _usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1
