import pytest

from cardclash_link.skew import Skew
from tests.link.ends import Gateway, news, whole

NOW_MS = 1_800_000_000_000


@pytest.mark.parametrize("ahead_ms", [-3_600_000, 3_600_000])
@pytest.mark.parametrize("delivery", [news, whole])
def test_deadlines_are_told_by_the_gateways_clock(ahead_ms, delivery):
    gateway, at_ms = Gateway(), NOW_MS + ahead_ms
    seats = [{}, {"forfeits_at_ms": at_ms + 25_000}]
    update = delivery(opens_at_ms=at_ms, closes_at_ms=at_ms + 5000, seats=seats)
    gateway.hear(1, whole(), update, sent_at_ms=at_ms, wall_ms=NOW_MS)

    told = gateway.ann.states[-1]
    assert (told.opens_at_ms, told.closes_at_ms) == (NOW_MS, NOW_MS + 5000)
    assert [seat.forfeits_at_ms for seat in told.seats] == [0, NOW_MS + 25_000]


def test_a_stall_is_no_skew_but_a_clock_that_stays_behind_is():
    skew = Skew()
    assert [skew.measure_ms(age, at_s) for age, at_s in [(2, 0), (20_000, 40), (3, 41)]] == [0] * 3
    assert [skew.measure_ms(2000, at_s) for at_s in (50, 75, 110)] == [0, 0, 2000]
