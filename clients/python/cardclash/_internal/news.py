"""Waiting for news from the stream, and asking when none comes."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any

from cardclash.errors import CardClashError


class News:
    """Of one ticket, lobby or match."""

    __slots__ = ("_doubted", "_failure", "_poll_s", "_waiters")

    def __init__(self, poll_s: float) -> None:
        self._poll_s = poll_s
        self._waiters: list[asyncio.Future[bool]] = []
        self._doubted = False
        self._failure: CardClashError | None = None

    def announce(self) -> None:
        waiters, self._waiters = self._waiters, []
        for waiter in waiters:
            _wake(waiter, True)

    def doubt(self) -> None:
        """An update may have been lost, so whoever waits should ask at once."""
        self._doubted = True
        self.announce()

    def fail(self, failure: CardClashError) -> None:
        self._failure = failure
        self.announce()

    async def until(self, known: Callable[[], object], ask: Callable[[], Awaitable[None]]) -> None:
        # Beside the wait, not in its place: a turn may open while a slow service is being asked.
        asking: asyncio.Future[None] | None = None
        try:
            while not known():
                if self._failure:
                    raise self._failure
                if asking and asking.done():
                    asking.result()
                    asking = None
                elif asking:
                    await self._next()
                elif self._doubted or not await self._next():
                    self._doubted = False
                    asking = asyncio.ensure_future(ask())
                    asking.add_done_callback(lambda _: self.announce())
        finally:
            if asking:
                abandon(asking)

    async def _next(self) -> bool:
        loop = asyncio.get_running_loop()
        waiter = loop.create_future()
        self._waiters.append(waiter)
        timer = loop.call_later(self._poll_s, _wake, waiter, False)
        try:
            announced: bool = await waiter
            return announced
        finally:
            timer.cancel()
            if waiter in self._waiters:
                self._waiters.remove(waiter)


def abandon(work: asyncio.Future[Any]) -> None:
    """Its outcome no longer matters, even if that is an error."""
    if not work.cancel() and not work.cancelled():
        work.exception()


def _wake(waiter: asyncio.Future[bool], announced: bool) -> None:
    if not waiter.done():
        waiter.set_result(announced)
