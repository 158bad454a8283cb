"""Listens for what the other services send about players: to all gateways, or to a player's own."""

from collections import Counter
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import TypeVar

from google.protobuf.message import Message
from nats.aio.subscription import Subscription

from cardclash_runtime.bus.connection import Bus, Handlers

M = TypeVar("M", bound=Message)


class Mail:
    def __init__(self, bus: Bus) -> None:
        self._bus = bus
        self._handlers: Handlers = {}
        self._streams: Counter[str] = Counter()  # by player
        self._subscriptions: dict[str, Subscription] = {}

    async def on(self, kind: type[M], handle: Callable[[M], None], *broadcasts: str) -> None:
        """Broadcasts are always heard, since the sender may be of an earlier release."""
        self._handlers[kind.DESCRIPTOR.name] = kind, handle
        for subject in broadcasts:
            await self._bus.subscribe(subject, kind, handle)

    @asynccontextmanager
    async def for_player(self, player_id: str) -> AsyncIterator[None]:
        """Around each stream. Whatever is asked on the bus within it follows the subscription."""
        self._streams[player_id] += 1
        try:
            if self._bus.is_direct and self._streams[player_id] == 1:
                subscription = await self._bus.subscribe_for_player(player_id, self._handlers)
                self._subscriptions[player_id] = subscription
            yield
        finally:
            self._streams[player_id] -= 1
            if not self._streams[player_id]:
                del self._streams[player_id]
                if last := self._subscriptions.pop(player_id, None):
                    await last.unsubscribe()
