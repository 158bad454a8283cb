"""Tries a URL's hosts so that one which hangs holds up none of the others.

libpq and psycopg wait out each host's timeout in turn, which is longer than some callers have.
"""

import asyncio
import time
from collections import deque
from collections.abc import Callable, Coroutine, Sequence
from typing import Any, TypeVar

import psycopg

from cardclash_runtime.database.driver import Driver

_HEAD_START_S = 0.5

H = TypeVar("H")


async def first_to_accept(
    hosts: Sequence[H], attempt: Callable[[H], Coroutine[Any, Any, Driver]]
) -> tuple[H, Driver]:
    """Each host has a head start on the next. `attempt` must give up by itself.

    While one hangs, those that refused are asked again: a standby may be promoted at any moment.
    """
    if len(hosts) == 1:
        return hosts[0], await attempt(hosts[0])
    due = deque((n, 0.0) for n in range(len(hosts)))  # each with the time from which to ask it
    trying: dict[asyncio.Task[Driver], int] = {}
    failures: dict[int, psycopg.OperationalError] = {}
    try:
        while len(failures) < len(hosts):
            if due and due[0][1] <= time.monotonic():
                n, _ = due.popleft()
                trying[asyncio.create_task(attempt(hosts[n]))] = n
            done, _ = await asyncio.wait(
                trying, timeout=_HEAD_START_S, return_when=asyncio.FIRST_COMPLETED
            )
            for task in done:
                n = trying.pop(task)
                try:
                    return hosts[n], task.result()
                except psycopg.OperationalError as error:
                    failures[n] = error
                    due.append((n, time.monotonic() + _HEAD_START_S))
    finally:
        for task in trying:
            task.add_done_callback(_close_loser)
            task.cancel()
    causes = (f"host {n + 1}: {error}" for n, error in sorted(failures.items()))
    raise psycopg.OperationalError("; ".join(causes))


def _close_loser(task: asyncio.Task[Driver]) -> None:
    if not task.cancelled() and not task.exception():
        task.result().close_now()
