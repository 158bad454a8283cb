"""Whom a gateway lets in and sends away, with the other services' answers given by the test."""

import asyncio
from types import SimpleNamespace

import pytest

from cardclash_gateway.edge.limits import Limits
from cardclash_gateway.settings import GatewaySettings
from cardclash_gateway.spectators.handlers import Spectators
from cardclash_gateway.spectators.relay import Relay
from cardclash_proto.bus.v1.spectators_pb2 import Venue
from cardclash_proto.v1.match_pb2 import Match
from cardclash_proto.v1.spectators_pb2 import SpectateRequest
from cardclash_runtime.errors import ApiError, UnavailableError
from cardclash_runtime.ids import new_id, now_ms


class Room:
    def __init__(self, **settings):
        self.is_busy, self.found, self.lookups = False, Venue(worker_id="worker"), 0
        self.relay = Relay(None, "gateway", self, self, None)
        settings = GatewaySettings(**settings)
        rate = Limits(settings).new_spectators
        self.spectators = Spectators(
            settings, self.relay, self, self, rate, (), lambda: self.is_busy
        )
        self.streams = []

    async def venue(self, match_id):
        self.lookups += 1
        self.relay.follow(match_id, self.found).picture.replace(Match(id=match_id))
        return self.found

    async def may_watch(self, player_id, venue):
        return True

    def wake(self, viewers):
        for viewer in viewers:
            viewer.due.set()

    @property
    def viewers(self):
        return self.relay.broadcasts["match"].viewers

    async def join(self, player_id=None):
        identity = SimpleNamespace(player_id=player_id or new_id(), session_id="")
        request, client = SpectateRequest(match_id="match"), SimpleNamespace(identity=identity)
        self.streams.append(self.spectators.spectate(request, client))
        return await reason_from(self.streams[-1])


async def reason_from(stream):
    try:
        await asyncio.wait_for(anext(stream), 60)
    except ApiError as error:
        return error.reason
    return "OK"


async def test_a_full_gateway_refuses_until_somebody_leaves_and_asks_for_the_match_once():
    room = Room(max_spectators=3)
    assert [await room.join() for _ in range(4)] == ["OK", "OK", "OK", "OVERLOADED"]
    await room.streams[0].aclose()
    assert (await room.join(), room.lookups) == ("OK", 1)


async def test_a_player_opens_only_so_many_streams_a_minute():
    room = Room(streams_per_minute=1)
    assert [await room.join("ana") for _ in range(2)] == ["OK", "RATE_LIMITED"]


async def test_a_busy_gateway_sheds_spectators_only_until_it_has_caught_up():
    room = Room()
    for _ in range(20):
        await room.join()
    everyone = set(room.viewers)
    room.is_busy = True
    assert await room.join() == "OVERLOADED"
    await room.spectators.beat()
    room.is_busy = False
    await room.spectators.beat()
    assert [viewer.closed.reason for viewer in everyone - room.viewers] == ["OVERLOADED"] * 2


async def test_a_stopping_gateway_sends_spectators_elsewhere():
    room = Room()
    await room.join()
    room.spectators.stop()
    assert [await reason_from(room.streams[0]), await room.join()] == ["UNAVAILABLE"] * 2


async def test_nobody_watches_for_long_without_the_matchmakers_word():
    async def no_answer(*_):
        raise UnavailableError("the matchmaker service is not answering")

    room = Room()
    await room.join()
    [viewer], room.may_watch = room.viewers, no_answer
    await room.spectators.check_again()
    assert not viewer.closed
    viewer.allowed_at_s -= 60
    await room.spectators.check_again()
    assert await reason_from(room.streams[0]) == "UNAVAILABLE"


@pytest.mark.parametrize(("minutes", "reason"), [(1, "OK"), (11, "MATCH_OVER")])
async def test_a_finished_match_is_shown_for_ten_minutes(minutes, reason):
    room = Room()
    room.found = Venue(ended_at_ms=now_ms() - minutes * 60_000)
    assert await room.join() == reason
