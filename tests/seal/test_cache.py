"""The gateway's cache of what anyone may ask about the sealed logs."""

import asyncio

import pytest

from cardclash_gateway import seals
from cardclash_proto.v1.seal_pb2 import GetConsistencyProofRequest as Question
from cardclash_runtime.errors import ApiError, UnavailableError


class Service:
    def __init__(self):
        self.asked, self.error, self.may_answer = 0, None, asyncio.Event()
        self.may_answer.set()
        self._cached = seals._cached(self._answer)

    async def _answer(self, request, client):
        self.asked += 1
        await self.may_answer.wait()
        if self.error:
            raise self.error
        return request.new_size, self.asked

    def ask(self, size=1):
        return asyncio.ensure_future(self._cached(Question(new_size=size), None))


async def test_callers_share_one_answer_though_the_first_hangs_up(monkeypatch):
    monkeypatch.setattr(seals, "CACHE_S", 3600)
    service = Service()
    service.may_answer.clear()
    first, second = service.ask(), service.ask()
    await asyncio.sleep(0)
    first.cancel()
    service.may_answer.set()
    assert [await second, await service.ask(), await service.ask(2)] == [(1, 1), (1, 1), (2, 2)]


async def test_an_answer_expires_and_a_failure_is_not_kept(monkeypatch):
    monkeypatch.setattr(seals, "CACHE_S", 3600)
    service = Service()
    service.error = UnavailableError("down")
    with pytest.raises(UnavailableError):
        await service.ask()
    service.error = None
    monkeypatch.setattr(seals, "CACHE_S", 0.01)
    assert await service.ask() == (1, 2)
    await asyncio.sleep(0.02)
    assert await service.ask() == (1, 3)


async def test_a_flood_of_questions_is_refused_and_known_ones_are_still_answered(monkeypatch):
    monkeypatch.setattr(seals, "CACHE_S", 3600)
    service = Service()
    await asyncio.gather(*(service.ask(size) for size in range(seals._MAX_CACHED)))
    with pytest.raises(ApiError) as refusal:
        await service.ask(seals._MAX_CACHED)
    assert (refusal.value.reason, (await service.ask(7))[0]) == ("OVERLOADED", 7)
