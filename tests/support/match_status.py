"""Answers for the match service on a real bus, for tests of the services that ask it."""

from contextlib import asynccontextmanager

from cardclash_proto.bus.v1.calls_pb2 import Fates, GetFates
from cardclash_runtime.bus.calls import Calls
from cardclash_runtime.errors import UnavailableError
from tests.support.services import bus_of


class MatchService:
    def __init__(self):
        self.answer = Fates()
        self.asked = []
        self.is_down = False

    async def tell_status(self, request, caller):
        if self.is_down:
            raise UnavailableError("the match service is down")
        self.asked += request.match_ids
        return self.answer


@asynccontextmanager
async def match_service_on(servers):
    async with bus_of(servers, "match") as bus:
        service, calls = MatchService(), Calls(bus, max_waiting=10)
        calls.answer(GetFates, service.tell_status)
        await calls.start()
        await bus.client.flush()
        yield service
