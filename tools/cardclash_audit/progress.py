"""Tells a person on standard error how far a long job has come."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeAlias

# Given what has been done so far, and which part of the whole that is, if known.
Progress: TypeAlias = Callable[[str, float | None], None]

_TERMINAL_S = 0.2
_LOG_S = 2.0
_CLEAR_LINE = "\r\x1b[K"


def silent(done: str, part: float | None) -> None:
    """For a caller with nobody to tell."""


@contextmanager
def shown() -> Iterator[Progress]:
    """A terminal gets one line, rewritten and then cleared. A log gets a line now and then."""
    is_terminal = sys.stderr.isatty()
    every_s = _TERMINAL_S if is_terminal else _LOG_S
    due_s = time.monotonic() + every_s

    def tell(done: str, part: float | None) -> None:
        nonlocal due_s
        if time.monotonic() >= due_s:
            due_s = time.monotonic() + every_s
            text = done if part is None else f"{done} ({min(part, 1):.0%})"
            sys.stderr.write(_CLEAR_LINE + text if is_terminal else text + "\n")
            sys.stderr.flush()

    try:
        yield tell
    finally:
        if is_terminal:
            sys.stderr.write(_CLEAR_LINE)
            sys.stderr.flush()
