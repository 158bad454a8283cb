"""A call that was held up on its way is not carried out once its caller has given up."""

import asyncio
from contextlib import asynccontextmanager

import pytest

from cardclash_proto.bus.v1.calls_pb2 import Call, Fates, GetFates, Reply
from cardclash_runtime.bus import calls, subjects
from cardclash_runtime.errors import UnavailableError
from cardclash_runtime.ids import now_ms
from tests.support.services import bus_of

PATIENT_S = 60


@asynccontextmanager
async def caller_and_answered(servers):
    """A gateway's bus, and the ids in each call that the match service has carried out."""
    answered = []

    async def handle(request, caller):
        answered.extend(request.match_ids)
        return Fates()

    async with bus_of(servers, "gateway") as gateway, bus_of(servers, "match") as match:
        service = calls.Calls(match, max_waiting=10)
        service.answer(GetFates, handle)
        await service.start()
        yield gateway, answered


def ask(bus, name, timeout_s=PATIENT_S):
    return bus.call("match", GetFates(match_ids=[name]), Fates, timeout_s=timeout_s)


async def test_a_call_that_a_frozen_nats_delivers_too_late_is_not_carried_out(servers):
    async with caller_and_answered(servers) as (gateway, answered):
        await ask(gateway, "before")
        with servers.frozen("nats"):
            with pytest.raises(UnavailableError):
                await ask(gateway, "given up", timeout_s=0.1)
            await asyncio.sleep(0.05)
        await ask(gateway, "after")
    assert answered == ["before", "after"]


@pytest.mark.parametrize("ahead_s", [-3600, 3600])
async def test_a_service_whose_clock_is_wrong_answers_once(servers, monkeypatch, ahead_s):
    monkeypatch.setattr(calls, "now_ms", lambda: now_ms() + ahead_s * 1000)
    async with caller_and_answered(servers) as (gateway, answered):
        await ask(gateway, "in time")
    assert answered == ["in time"]


async def test_a_call_from_0_1_0_has_no_time_and_is_carried_out(servers):
    call = Call(request=GetFates(match_ids=["old"]).SerializeToString()).SerializeToString()
    async with caller_and_answered(servers) as (gateway, answered):
        answer = await gateway.client.request(subjects.call("match", "GetFates"), call, PATIENT_S)
    assert Reply.FromString(answer.data) == Reply() and answered == ["old"]
