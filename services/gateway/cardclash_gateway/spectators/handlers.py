"""Lets spectators in, and sends away those who may no longer watch, or when players need room."""

import asyncio
import math
import random
import time
from collections import Counter
from collections.abc import AsyncGenerator, Callable, Iterator
from contextlib import contextmanager

from cardclash_gateway import metrics
from cardclash_gateway.edge.clients import Client
from cardclash_gateway.edge.limits import Rate
from cardclash_gateway.identity.model import token_invalid
from cardclash_gateway.identity.revocations import Revocations
from cardclash_gateway.settings import GatewaySettings
from cardclash_gateway.spectators.lookups import Lookups
from cardclash_gateway.spectators.model import Frame
from cardclash_gateway.spectators.relay import Relay, too_old
from cardclash_gateway.spectators.viewers import Pacer, Viewer
from cardclash_link.timing import BEAT_S
from cardclash_proto.bus.v1.spectators_pb2 import Venue
from cardclash_proto.v1.common_pb2 import MATCH_KIND_TOURNAMENT
from cardclash_proto.v1.spectators_pb2 import SpectateRequest
from cardclash_runtime.errors import ApiError, UnavailableError, overloaded
from cardclash_runtime.ids import now_ms

CHECK_AGAIN_S = 2
# For this long a spectator goes on watching while the matchmaker cannot say that it still may.
_UNCHECKED_S = 15
# A friends list or a bracket shows a match a moment before it starts.
_WAIT_FOR_START_S = 2
_SHOWN_AFTER_END_MS = 600_000
_SHED_PER_BEAT = 0.1
_COME_BACK_IN_S = (2, 5)


class Spectators:
    def __init__(
        self,
        settings: GatewaySettings,
        relay: Relay,
        lookups: Lookups,
        pacer: Pacer,
        new_streams: Rate,
        revoked_sessions: Revocations,
        is_busy: Callable[[], bool],
    ) -> None:
        self._settings = settings
        self._relay = relay
        self._lookups = lookups
        self._pacer = pacer
        self._new_streams = new_streams
        self._revoked = revoked_sessions
        self._is_busy = is_busy
        self._accepting = True
        self._held: Counter[str] = Counter()
        self._held_in_all = 0
        metrics.SPECTATORS.set_function(lambda: self._held_in_all)

    async def spectate(
        self, request: SpectateRequest, client: Client
    ) -> AsyncGenerator[Frame, None]:
        player_id = client.identity.player_id
        with self._room_for(player_id):
            venue = await self._venue_of(request.match_id)
            if not _is_open(venue) and not await self._lookups.may_watch(player_id, venue):
                raise _not_watchable()
            if venue.worker_is_too_old:
                raise too_old()
            if venue.ended_at_ms and now_ms() - venue.ended_at_ms > _SHOWN_AFTER_END_MS:
                raise ApiError("MATCH_OVER", "the match ended more than ten minutes ago")
            self._refuse_if_stopping()
            broadcast = self._relay.follow(request.match_id, venue)
            viewer = Viewer(client, broadcast)
            broadcast.viewers.add(viewer)
            if broadcast.picture.place.wholes:
                self._pacer.wake([viewer])
            try:
                while not viewer.has_seen_the_end:
                    yield await viewer.next()
            finally:
                broadcast.viewers.discard(viewer)

    @contextmanager
    def _room_for(self, player_id: str) -> Iterator[None]:
        """Until its transport lets go of it, even a closed stream holds memory, and so counts."""
        self._refuse_if_stopping()
        if self._held[player_id] >= (most := self._settings.max_watched_per_player):
            raise ApiError("LIMIT_REACHED", f"you are already watching on {most} streams")
        if self._held_in_all >= self._settings.max_spectators or self._is_busy():
            raise _shed()
        self._new_streams.spend(player_id)
        self._held[player_id] += 1
        self._held_in_all += 1
        try:
            yield
        except UnavailableError:
            self._new_streams.give_back(player_id)
            raise
        finally:
            self._held_in_all -= 1
            self._held[player_id] -= 1
            if not self._held[player_id]:
                del self._held[player_id]

    def _refuse_if_stopping(self) -> None:
        if not self._accepting:
            raise _going_away()

    async def _venue_of(self, match_id: str) -> Venue:
        until_s = time.monotonic() + _WAIT_FOR_START_S
        while match_id not in self._relay.broadcasts:
            try:
                return await self._lookups.venue(match_id)
            except ApiError as error:
                if error.reason != "NO_SUCH_MATCH" or time.monotonic() > until_s:
                    raise
            await asyncio.sleep(BEAT_S)
        return self._relay.broadcasts[match_id].venue

    def _all(self) -> list[Viewer]:
        return [viewer for one in self._relay.broadcasts.values() for viewer in one.viewers]

    async def beat(self) -> None:
        viewers = self._all()
        if self._is_busy():
            for viewer in random.sample(viewers, math.ceil(len(viewers) * _SHED_PER_BEAT)):
                viewer.close(_shed())
        for viewer in viewers:
            if viewer.identity.session_id in self._revoked:
                viewer.close(token_invalid())
        quiet_since_s = time.monotonic() - (self._settings.heartbeat_s - BEAT_S)
        self._pacer.wake(viewer for viewer in viewers if viewer.written_at_s <= quiet_since_s)

    async def check_again(self) -> None:
        """By asking, since a notice of a block could be lost."""
        viewers = [viewer for viewer in self._all() if not _is_open(viewer.broadcast.venue)]
        asked = [self._lookups.may_watch(v.identity.player_id, v.broadcast.venue) for v in viewers]
        answers = await asyncio.gather(*asked, return_exceptions=True)
        now_s = time.monotonic()
        for viewer, answer in zip(viewers, answers, strict=True):
            if answer is True:
                viewer.allowed_at_s = now_s
            elif answer is False:
                viewer.close(_not_watchable())
            elif now_s - viewer.allowed_at_s > _UNCHECKED_S:
                viewer.close(UnavailableError("the server cannot tell whether you may watch", 1))

    def stop(self) -> None:
        self._accepting = False
        for viewer in self._all():
            viewer.close(_going_away())


def _is_open(venue: Venue) -> bool:
    return venue.kind == MATCH_KIND_TOURNAMENT


def _not_watchable() -> ApiError:
    # One refusal for every cause, since a block is the blocker's secret.
    cause = "only a player's friends may watch this match, and only if all its players allow it"
    return ApiError("NOT_WATCHABLE", cause)


def _shed() -> ApiError:
    metrics.SPECTATORS_SHED.inc()
    return overloaded(random.uniform(*_COME_BACK_IN_S))


def _going_away() -> UnavailableError:
    # Later than the players, who are on their way to the same other gateways.
    return UnavailableError("this gateway is stopping; reconnect", random.uniform(1, 3))
