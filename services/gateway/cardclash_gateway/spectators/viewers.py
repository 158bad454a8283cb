"""Spectators' streams, and the pace at which they are written to."""

import asyncio
import math
import time
from collections.abc import Iterable
from itertools import islice

from cardclash_gateway.edge.clients import Client
from cardclash_gateway.spectators.model import Frame, Picture, Place
from cardclash_proto.bus.v1.spectators_pb2 import Venue
from cardclash_runtime.errors import ApiError
from cardclash_runtime.ids import now_ms, steady_ms

# A crowd written to all at once would hold up the players of the same gateway.
_WOKEN_AT_ONCE = 25
_REST_S = 0.005


class Broadcast:
    """One watched match, and its spectators here."""

    def __init__(self, match_id: str, venue: Venue) -> None:
        self.match_id = match_id
        self.venue = venue
        self.picture = Picture()
        self.viewers: set[Viewer] = set()
        self.is_current = False  # so that its worker's next update fits the picture
        self.watched_at_s = self.current_at_s = time.monotonic()
        self.ended_at_s = math.inf
        self.clock_ahead_ms = now_ms() - steady_ms(time.monotonic())


class Viewer:
    def __init__(self, client: Client, broadcast: Broadcast) -> None:
        self.identity = client.identity
        self.broadcast = broadcast
        self.written_at_s = self.allowed_at_s = time.monotonic()
        self.closed: ApiError | None = None
        self.due = asyncio.Event()
        self._place = Place()

    @property
    def has_seen_the_end(self) -> bool:
        picture = self.broadcast.picture
        return picture.has_ended and self._place == picture.place

    def close(self, reason: ApiError) -> None:
        self.closed = self.closed or reason
        self.broadcast.viewers.discard(self)
        self.due.set()

    async def next(self) -> Frame:
        """The next message to write. Raises the reason once the stream is closed."""
        await self.due.wait()
        if self.closed:
            raise self.closed.copy()
        self.due.clear()
        picture = self.broadcast.picture
        news, self._place = picture.news_since(self._place), picture.place
        self.written_at_s = time.monotonic()
        return Frame(steady_ms(self.written_at_s) + self.broadcast.clock_ahead_ms, news)


class Pacer:
    def __init__(self) -> None:
        self._waiting: dict[Viewer, None] = {}  # the longest first
        self._has_work = asyncio.Event()

    def wake(self, viewers: Iterable[Viewer]) -> None:
        self._waiting |= dict.fromkeys(viewer for viewer in viewers if not viewer.due.is_set())
        if self._waiting:
            self._has_work.set()

    async def run(self) -> None:
        while True:
            await self._has_work.wait()
            for viewer in list(islice(self._waiting, _WOKEN_AT_ONCE)):
                del self._waiting[viewer]
                viewer.due.set()
            if not self._waiting:
                self._has_work.clear()
            await asyncio.sleep(_REST_S)
