"""Keeps each watched match's picture current, whatever becomes of its worker or of a message.

A worker is told every few seconds which of its matches are watched here, and answers. A gap in its
numbers means that each match is needed whole. Silence means that they have to be found again.
"""

import asyncio
import math
import time
from collections import defaultdict
from collections.abc import Callable, Coroutine
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from cardclash_gateway.spectators.lookups import Lookups
from cardclash_gateway.spectators.viewers import Broadcast, Pacer
from cardclash_proto.bus.v1.spectators_pb2 import PublicViews, Venue, Watching
from cardclash_proto.v1.match_pb2 import Match
from cardclash_runtime.bus import subjects
from cardclash_runtime.bus.connection import Bus
from cardclash_runtime.errors import ApiError, UnavailableError
from cardclash_runtime.ids import steady_ms

_REPEAT_S = 10
# Sooner if the worker has sent nothing for this long, since it or its last message may be lost.
_QUIET_S = 3
_RETRY_S = 1
_STEP_S = (0.05, 0.5)  # the shortest and the longest
# So that spectators who come and go cost the worker no more than one who stays.
_LINGER_S = 5
# Longer than a take-over. After that, another gateway may have better luck.
_GIVE_UP_S = 30
# Later comers look the match up again, and so get today's names, or are told that it is over.
_KEPT_AFTER_END_S = 30


@dataclass
class _Worker:
    number: int = 0
    match_ids: set[str] = field(default_factory=set)  # as it was last told
    told_at_s: float = -math.inf
    heard_at_s: float = -math.inf
    silent_since_s: float = math.inf


def too_old() -> ApiError:
    cause = "this match is on a server of an older release, which cannot show it to spectators"
    return ApiError("NOT_WATCHABLE", cause)


class Relay:
    def __init__(
        self,
        bus: Bus,
        gateway_id: str,
        lookups: Lookups,
        pacer: Pacer,
        spawn: Callable[[Coroutine[Any, Any, None]], None],
    ) -> None:
        self.broadcasts: dict[str, Broadcast] = {}
        self._bus = bus
        self._id = gateway_id
        self._lookups = lookups
        self._pacer = pacer
        self._spawn = spawn
        self._workers: dict[str, _Worker] = {}
        self._sought: set[Broadcast] = set()
        self._due = asyncio.Event()

    async def listen(self) -> None:
        await self._bus.subscribe(subjects.public_views(self._id), PublicViews, self.receive)

    def follow(self, match_id: str, venue: Venue) -> Broadcast:
        if match_id not in self.broadcasts:
            self.broadcasts[match_id] = Broadcast(match_id, venue)
            self._due.set()
        self.broadcasts[match_id].watched_at_s = time.monotonic()
        return self.broadcasts[match_id]

    def receive(self, views: PublicViews) -> None:
        worker = self._workers.get(views.worker_id)
        if worker is None or views.number <= worker.number:
            return

        def its_own(match_id: str) -> Broadcast | None:
            found = self.broadcasts.get(match_id)
            is_live = found and not found.picture.has_ended
            return found if found and is_live and found.venue.worker_id == views.worker_id else None

        if views.previous != worker.number:
            for broadcast in filter(None, map(its_own, worker.match_ids)):
                broadcast.is_current = False
            self._due.set()
        worker.number, worker.silent_since_s = views.number, math.inf
        worker.heard_at_s = time.monotonic()
        ahead_ms = views.sent_at_ms - steady_ms(time.monotonic())
        for match in views.matches:
            if shown := its_own(match.id):
                shown.clock_ahead_ms = ahead_ms
                self._replace(shown, match)
        for state in views.states:
            if (shown := its_own(state.match_id)) and shown.is_current:
                shown.clock_ahead_ms = ahead_ms
                shown.picture.update(state)
                self._pacer.wake(shown.viewers)
        for broadcast in filter(None, map(its_own, views.unknown_ids)):
            broadcast.is_current = False
            self._seek(broadcast)
        for broadcast in filter(None, map(its_own, views.failed_ids)):
            self._drop(broadcast, ApiError("INTERNAL", "the server has a bug"))

    def _replace(self, broadcast: Broadcast, match: Match) -> None:
        broadcast.picture.replace(match)
        broadcast.is_current = True
        self._pacer.wake(broadcast.viewers)

    def _drop(self, broadcast: Broadcast, reason: ApiError) -> None:
        for viewer in tuple(broadcast.viewers):
            viewer.close(reason)
        if self.broadcasts.get(broadcast.match_id) is broadcast:
            del self.broadcasts[broadcast.match_id]

    async def run(self) -> None:
        while True:
            with suppress(TimeoutError):
                async with asyncio.timeout(_STEP_S[1] if self.broadcasts else None):
                    await self._due.wait()
            self._due.clear()
            await self.step(time.monotonic())
            await asyncio.sleep(_STEP_S[0])

    async def step(self, now_s: float) -> None:
        hosted: dict[str, list[Broadcast]] = defaultdict(list)
        for broadcast in tuple(self.broadcasts.values()):
            if self._needs_its_worker(broadcast, now_s):
                hosted[broadcast.venue.worker_id].append(broadcast)
        for worker_id in hosted.keys() | self._workers.keys():
            await self._tell(worker_id, hosted[worker_id], now_s)

    def _needs_its_worker(self, broadcast: Broadcast, now_s: float) -> bool:
        if broadcast.viewers:
            broadcast.watched_at_s = now_s
        elif now_s - broadcast.watched_at_s > _LINGER_S:
            del self.broadcasts[broadcast.match_id]
            return False
        if broadcast.picture.has_ended:
            broadcast.ended_at_s = min(broadcast.ended_at_s, now_s)
            if now_s - broadcast.ended_at_s > _KEPT_AFTER_END_S:
                self._drop(broadcast, UnavailableError("the match has ended; ask for it again", 1))
            return False
        worker = self._workers.get(broadcast.venue.worker_id)
        is_silent = worker is not None and now_s - worker.silent_since_s > _RETRY_S
        if broadcast.is_current and not is_silent:
            broadcast.current_at_s = now_s
        elif now_s - broadcast.current_at_s > _GIVE_UP_S:
            self._drop(broadcast, UnavailableError("the match's server is not answering", 1))
            return False
        if is_silent or not broadcast.venue.worker_id:
            self._seek(broadcast)
        return bool(broadcast.venue.worker_id)

    async def _tell(self, worker_id: str, broadcasts: list[Broadcast], now_s: float) -> None:
        worker = self._workers.setdefault(worker_id, _Worker())
        match_ids = {broadcast.match_id for broadcast in broadcasts}
        whole_ids = [broadcast.match_id for broadcast in broadcasts if not broadcast.is_current]
        wait_s = _RETRY_S if whole_ids or now_s - worker.heard_at_s >= _QUIET_S else _REPEAT_S
        if match_ids == worker.match_ids and now_s - worker.told_at_s < wait_s:
            return
        worker.match_ids, worker.told_at_s = match_ids, now_s
        worker.silent_since_s = min(worker.silent_since_s, now_s)
        if not match_ids:
            del self._workers[worker_id]
        watching = Watching(gateway_id=self._id, match_ids=match_ids, whole_ids=whole_ids)
        await self._bus.publish(subjects.watching(worker_id), watching)

    def _seek(self, broadcast: Broadcast) -> None:
        if broadcast not in self._sought:
            self._sought.add(broadcast)
            self._spawn(self._find_again(broadcast))

    async def _find_again(self, broadcast: Broadcast) -> None:
        try:
            venue = await self._lookups.venue(broadcast.match_id)
            if venue.worker_id != broadcast.venue.worker_id:
                broadcast.venue, broadcast.is_current = venue, False
                self._due.set()
            if venue.worker_is_too_old:
                raise too_old()
            if not venue.worker_id:
                ended = await self._lookups.ending(broadcast.match_id)
                if not broadcast.picture.has_ended:
                    self._replace(broadcast, ended)
        except UnavailableError:
            pass
        except ApiError as error:
            self._drop(broadcast, error)
        await asyncio.sleep(_RETRY_S)
        self._sought.discard(broadcast)
