"""Tells a person on standard error how far a long job has come."""

import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import TypeAlias

import rich.progress
from rich.console import Console

# Given what has been done so far, and which part of the whole that is, if known.
Progress: TypeAlias = Callable[[str, float | None], None]

_LOG_EVERY_S = 2.0


def silent(done: str, part: float | None) -> None:
    """For a caller with nobody to tell."""


def shown() -> AbstractContextManager[Progress]:
    """A terminal gets a bar, which is cleared at the end. A log gets a line now and then."""
    console = Console(stderr=True)
    return _bar(console) if console.is_interactive else nullcontext(_log_lines(console))


@contextmanager
def _bar(console: Console) -> Iterator[Progress]:
    # Standard output may be carrying an export, which must not be sent to the bar's console.
    bar = rich.progress.Progress(console=console, transient=True, redirect_stdout=False)
    task = bar.add_task("", total=None)

    def tell(done: str, part: float | None) -> None:
        bar.update(task, description=done, completed=part, total=None if part is None else 1)
        bar.start()  # only now, so that a job with nothing to tell draws nothing

    try:
        yield tell
    finally:
        bar.stop()


def _log_lines(console: Console) -> Progress:
    due_s = time.monotonic() + _LOG_EVERY_S

    def tell(done: str, part: float | None) -> None:
        nonlocal due_s
        if time.monotonic() >= due_s:
            due_s = time.monotonic() + _LOG_EVERY_S
            console.out(done if part is None else f"{done} ({min(part, 1):.0%})", highlight=False)

    return tell
