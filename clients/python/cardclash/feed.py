"""The stream's updates as they come, for a program that draws them."""

import asyncio
from typing import Self

from cardclash.errors import CardClashError, LimitError
from cardclash_proto.v1.play_pb2 import Update

MAX_UNREAD_UPDATES = 10_000


class Feed:
    """An async iterator, which raises once no more updates can come."""

    def __init__(self) -> None:
        self._unread: asyncio.Queue[Update | CardClashError] = asyncio.Queue()
        self._ended = False

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> Update:
        item = await self._unread.get()
        if isinstance(item, CardClashError):
            self._unread.put_nowait(item)
            raise item
        return item

    def put(self, item: Update | CardClashError) -> None:
        """Add an update, or end the feed with an error."""
        if self._ended:
            return
        if self._unread.qsize() >= MAX_UNREAD_UPDATES:
            item = LimitError("SLOW_READER", f"{MAX_UNREAD_UPDATES} updates were left unread")
        self._ended = isinstance(item, CardClashError)
        self._unread.put_nowait(item)
