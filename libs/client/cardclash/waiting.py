"""Waiting for news from the stream, and asking when none comes."""

import asyncio
from collections.abc import Awaitable, Callable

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
        while not known():
            if self._failure:
                raise self._failure
            if self._doubted or not await self._next():
                self._doubted = False
                await ask()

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


def _wake(waiter: asyncio.Future[bool], announced: bool) -> None:
    if not waiter.done():
        waiter.set_result(announced)
