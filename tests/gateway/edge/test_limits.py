import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cardclash_gateway.edge.limits import Rate, RetrySchedule
from cardclash_runtime.errors import ApiError


class Clock:
    now_s = 0.0

    def __call__(self):
        return self.now_s


def wait_s(rate, key="a"):
    try:
        rate.spend(key)
    except ApiError as error:
        return error.retry_after_s
    return 0


def test_a_burst_is_allowed_and_then_earned_back_evenly():
    clock = Clock()
    rate = Rate(3, 60, "calls", clock)
    assert [wait_s(rate) for _ in range(5)] == [0, 0, 0, 20, 20]
    assert wait_s(rate, "b") == 0
    clock.now_s = 20
    assert [wait_s(rate) for _ in range(2)] == [0, 20]


@settings(derandomize=True, deadline=None)
@given(st.lists(st.floats(0, 4), max_size=100))
def test_no_timing_gets_more_than_the_burst_and_what_was_earned(pauses_s):
    clock = Clock()
    rate, allowed = Rate(5, 10, "calls", clock), 0
    for pause_s in pauses_s:
        clock.now_s += pause_s
        rate.forget_idle()
        allowed += not wait_s(rate)
        assert allowed <= 5 + clock.now_s / 2 + 1e-3


def test_players_refused_for_overload_are_told_to_return_one_after_another():
    clock = Clock()
    retries = RetrySchedule(clock)
    waits = [retries.wait_s(3) for _ in range(10_000)]
    assert [waits[0], waits[50], waits[5000]] == pytest.approx([3, 4, 103])
    assert 3 <= min(waits) <= max(waits) <= 120
    clock.now_s += 120
    assert retries.wait_s(3) == 3
