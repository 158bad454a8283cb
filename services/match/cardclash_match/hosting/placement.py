"""Keeps new matches away from a worker that is falling behind, while others have room."""

from collections.abc import Awaitable, Callable

import structlog

from cardclash_match import metrics
from cardclash_match.hosting.model import Load, stands_aside
from cardclash_match.hosting.store import Store

log = structlog.get_logger()


class Placement:
    """NATS deals pairings and calls at random among the workers that `listen`."""

    def __init__(
        self,
        store: Store,
        load: Callable[[], Load],
        listen: Callable[[bool], Awaitable[None]],
        heard_within_s: float,
    ) -> None:
        self._store = store
        self._load = load
        self._listen = listen
        self._heard_within_s = heard_within_s
        self._is_aside = self._has_been_aside = False
        self._others: list[Load] = []

    def all_are_overloaded(self) -> bool:
        """As a rule, that is. Gateways then refuse new matches."""
        own = self._load()
        return own is Load.OVERLOADED and not stands_aside(own, self._others)

    async def compare_with_others(self) -> None:
        self._others = await self._store.loads_of_others(self._heard_within_s)
        own, was_aside = self._load(), self._is_aside
        self._is_aside = stands_aside(own, self._others)
        if self._is_aside != was_aside:
            metrics.ASIDE.set(self._is_aside)
            log.info("leaving new matches to others" if self._is_aside else "taking new matches")
        self._has_been_aside |= self._is_aside
        # Again each time: a new connection listens to everything, and then gets what the last one
        # had left unsent.
        if self._has_been_aside:
            await self._listen(not self._is_aside)
