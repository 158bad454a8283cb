"""The way to history and standings, which someone may have locked for any length of time.

They have connections of their own, so that calls stuck on them take none that a live match needs.
"""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from cardclash_match.records.follower import Follower
from cardclash_runtime.database.connections import Database
from cardclash_runtime.errors import UnavailableError

# One more is the follower's.
_CALLS_AT_ONCE = 3
CONNECTIONS = _CALLS_AT_ONCE + 1
# Under PostgreSQL's deadlock_timeout, so that we are the ones to give way to an operator's lock.
LOCK_TIMEOUT_S = 0.5
# With the wait for a lock, this is still less than a caller waits for its answer.
_PATIENCE_S = 3.0


class Access:
    def __init__(self, db: Database, follower: Follower) -> None:
        self._db = db
        self._follower = follower
        self._turns = asyncio.Semaphore(_CALLS_AT_ONCE)

    @asynccontextmanager
    async def turn(self, *, up_to_date: bool = True) -> AsyncIterator[Database]:
        """With every ending so far recorded, or else UnavailableError: never a stale answer."""
        # The timeout ends before the block. Cancelling a statement would close its connection and
        # leave the server's process waiting for the lock, and a crowd could use up the server's.
        try:
            async with asyncio.timeout(_PATIENCE_S):
                if up_to_date:
                    await self._follower.catch_up()
                await self._turns.acquire()
        except TimeoutError:
            raise UnavailableError("history and standings are held up", retry_after_s=1) from None
        try:
            yield self._db
        finally:
            self._turns.release()
