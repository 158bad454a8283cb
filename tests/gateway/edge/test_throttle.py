import asyncio

import pytest

from cardclash_gateway.edge.throttle import Throttle

OWN_PER_S, BURST, COMMON_PER_S, MAX_WAITING = 2, 20, 125, 500


class Time:
    """Passes only while every task waits for it."""

    def __init__(self, monkeypatch):
        self.now_s, really_sleep = 1000.0, asyncio.sleep

        async def sleep(wait_s):
            self.now_s += wait_s
            await really_sleep(0)

        monkeypatch.setattr(asyncio, "sleep", sleep)


@pytest.fixture
def time(monkeypatch):
    return Time(monkeypatch)


@pytest.fixture
def throttle(time):
    return Throttle(calls_per_second=100, now_s=lambda: time.now_s)


async def test_a_caller_within_its_allowance_never_waits_however_long_the_line(throttle, time):
    throttle.charge("heavy", 10 * BURST)
    (await throttle.turn("heavy", 1))(10_000)
    for _ in range(BURST - 1):
        await throttle.turn("ann", 1)
    assert time.now_s == 1000


@pytest.mark.parametrize("callers", [1, 16, 100])
@pytest.mark.parametrize("response", [0, 60])
async def test_heavy_callers_get_one_share_between_them(throttle, time, callers, response):
    done, seconds = 0, 20

    async def call_on(payer):
        nonlocal done
        while time.now_s < 1000 + seconds:
            (await throttle.turn(payer, 1))(response)
            done += 1 + response

    await asyncio.gather(*(call_on(str(number)) for number in range(callers)))
    took_s = time.now_s - 1000
    own = callers * (BURST + 1 + response + OWN_PER_S * took_s)
    assert 100 * seconds < done <= own + COMMON_PER_S * took_s + 1 + response


async def test_calls_made_at_once_take_one_place_in_the_line(throttle):
    served = []

    async def call(payer):
        await throttle.turn(payer, 1)
        served.append(payer)

    for payer in ("greedy", "ann"):
        throttle.charge(payer, 10 * BURST)
    await asyncio.gather(*(call("greedy") for _ in range(100)), call("ann"))
    assert served.index("ann") <= 2


async def test_an_allowance_comes_back(throttle, time):
    throttle.charge("ann", BURST)
    assert not throttle.allows("ann", 1)
    time.now_s += 1
    throttle.forget_idle()
    assert [throttle.allows("ann", 1) for _ in range(7)].count(True) in (OWN_PER_S, OWN_PER_S + 1)


async def test_one_callers_line_has_an_end(throttle):
    throttle.charge("greedy", 10 * BURST)
    turns = (throttle.turn("greedy", 1) for _ in range(MAX_WAITING + 50))
    outcomes = await asyncio.gather(*turns, return_exceptions=True)
    reasons = [getattr(outcome, "reason", None) for outcome in outcomes]
    assert reasons[:MAX_WAITING] == [None] * MAX_WAITING and reasons[-1] == "RATE_LIMITED"
