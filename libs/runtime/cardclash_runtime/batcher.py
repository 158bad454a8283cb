"""Turns many small jobs into few large ones: waking a process costs more than the work."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import Generic, TypeVar

from cardclash_runtime.errors import ApiError

MAX_BATCH = 500

T = TypeVar("T")
R = TypeVar("R")


class Backlog(Generic[T]):
    """Items that come out in batches: at once when it is quiet, else once every `interval_s`."""

    def __init__(self, interval_s: float) -> None:
        self._interval_s = interval_s
        self._items: list[T] = []
        self._filled = asyncio.Event()
        self._next_at = 0.0

    def put(self, item: T) -> None:
        self._items.append(item)
        self._filled.set()

    async def take(self) -> list[T]:
        await self._filled.wait()
        loop = asyncio.get_running_loop()
        if len(self._items) < MAX_BATCH and (wait_s := self._next_at - loop.time()) > 0:
            await asyncio.sleep(wait_s)
        self._next_at = loop.time() + self._interval_s
        batch, self._items = self._items[:MAX_BATCH], self._items[MAX_BATCH:]
        if not self._items:
            self._filled.clear()
        return batch


class Due:
    """When to send a batch: now if something in it is urgent, else after lingering for more."""

    def __init__(self, linger_s: float) -> None:
        self._linger_s = linger_s
        self._due = asyncio.Event()
        self._lingering: asyncio.TimerHandle | None = None

    def now(self) -> None:
        self._due.set()

    def soon(self) -> None:
        if self._lingering is None and not self._due.is_set():
            self._lingering = asyncio.get_running_loop().call_later(self._linger_s, self._due.set)

    async def wait(self) -> None:
        await self._due.wait()

    def clear(self) -> None:
        self._due.clear()
        if self._lingering:
            self._lingering.cancel()
            self._lingering = None


class Batcher(Generic[T, R]):
    """Callers `submit` one item each, and `handle` answers a batch of them, in order."""

    def __init__(
        self, handle: Callable[[list[T]], Awaitable[Sequence[R | ApiError]]], interval_s: float
    ) -> None:
        self._handle = handle
        self._backlog: Backlog[tuple[T, asyncio.Future[R]]] = Backlog(interval_s)

    def submit(self, item: T) -> asyncio.Future[R]:
        answer: asyncio.Future[R] = asyncio.get_running_loop().create_future()
        self._backlog.put((item, answer))
        return answer

    async def run(self) -> None:
        while True:
            batch = await self._backlog.take()
            results: Sequence[R | Exception]
            try:
                results = await self._handle([item for item, _ in batch])
            except Exception as error:  # noqa: BLE001 - it is raised again in every caller
                results = [error] * len(batch)
            for (_, answer), result in zip(batch, results, strict=True):
                if answer.cancelled():
                    continue
                if isinstance(result, Exception):
                    answer.set_exception(result)
                else:
                    answer.set_result(result)
