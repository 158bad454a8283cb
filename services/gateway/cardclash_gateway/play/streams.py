"""One Watch or Attach stream, whatever carries it: what waits to be written, and why it ended."""

import asyncio
import time
from collections.abc import Callable
from typing import NoReturn

from cardclash_gateway.edge.clients import Client
from cardclash_link.skew import move_deadlines, noticeable_ms, state_in
from cardclash_proto.v1.errors_pb2 import Error
from cardclash_proto.v1.play_pb2 import Snapshot, Update, Updates
from cardclash_runtime.errors import ApiError
from cardclash_runtime.ids import now_ms, steady_ms


def wall_clock_ahead_ms() -> int:
    """Of the steady one, by which deadlines reach a stream."""
    return now_ms() - steady_ms(time.monotonic())


class Stream:
    """Everything that arrives while a write is under way goes out in the next one."""

    def __init__(
        self,
        client: Client,
        max_unread: int,
        too_slow: Callable[["Stream"], None],
        takes_commands: bool = False,
    ) -> None:
        self.client = client
        self.takes_commands = takes_commands
        self.match_id = ""  # the match that it has been sent in full, and so can be sent news of
        self.written_at_s = time.monotonic()
        # Its clock starts as the wall clock and then runs steadily, since clients count down by it.
        self.clock_ahead_ms = noticeable_ms(wall_clock_ahead_ms())
        self.closed: ApiError | None = None
        self._max_unread = max_unread
        self._too_slow = too_slow
        self._waiting = Updates()
        self._unread = 0
        self._number = 0
        self._news = asyncio.Event()
        self._tell: Callable[[], None] = self._news.set

    def push(self, update: Update) -> None:
        self._waiting.updates.append(update)
        self._added()

    def answer(self, command_id: int, error: Error | None) -> None:
        if not self.closed:
            self._waiting.answers.add(id=command_id, error=error)
            self._added()

    def _added(self) -> None:
        self._unread += 1
        self._tell()
        if self._unread > self._max_unread:
            self._too_slow(self)

    def beat(self) -> None:
        self._tell()

    def close(self, reason: ApiError) -> None:
        self.closed = reason
        self._waiting = Updates()
        self._news.set()

    async def wait_for_match(self) -> None:
        while not self.match_id and not self.closed:
            self._news.clear()
            await self._news.wait()

    def begin_with(self, snapshot: Snapshot) -> None:
        """Put the snapshot ahead of what has arrived meanwhile, and move the match into it."""
        arrived = list(self._waiting.updates)
        # Not simply the last to arrive: an older match's ending can follow a live match.
        wholes = [n for n, u in enumerate(arrived) if u.match.id and u.match.id == self.match_id]
        if wholes:
            snapshot.match.CopyFrom(arrived[wholes[-1]].match)
            snapshot.ClearField("ticket")
            snapshot.ClearField("lobby")
            earlier = arrived[: wholes[-1]]
            arrived = [
                *(u for u in earlier if u.WhichOneof("kind") not in ("match", "match_state")),
                *arrived[wholes[-1] + 1 :],
            ]
        self._waiting = Updates(updates=[Update(snapshot=snapshot), *arrived])
        self._news.set()

    async def next(self) -> Updates:
        """The next message to write. Raises the reason once the stream is closed."""
        await self._news.wait()
        if self.closed:
            raise self.closed.copy()
        self._news.clear()
        return self.take()

    async def tell(self, has_news: Callable[[], None]) -> NoReturn:
        """In place of `next`, which wakes a task for each message. After `has_news`, `take` one."""
        self._tell = has_news
        try:
            has_news()
            while not self.closed:
                self._news.clear()
                await self._news.wait()
            raise self.closed.copy()
        finally:
            self._tell = self._news.set

    def take(self) -> Updates:
        message, self._waiting, self._unread = self._waiting, Updates(), 0
        self._number += 1
        message.number = self._number
        self.written_at_s = time.monotonic()
        message.server_time_ms = steady_ms(self.written_at_s) + self.clock_ahead_ms
        if self.clock_ahead_ms:
            for update in message.updates:
                move_deadlines(state_in(update), self.clock_ahead_ms)
        return message
