import pytest

from cardclash_gateway.play.links import Links
from cardclash_gateway.play.skew import Skew
from cardclash_proto.bus.v1.link_pb2 import ToGateway
from cardclash_runtime.ids import now_ms
from tests.gateway.play.test_outages import ScriptedBus


@pytest.mark.parametrize("ahead_ms", [-3_600_000, 3_600_000])
@pytest.mark.parametrize("whole", [False, True])
async def test_deadlines_are_told_by_the_gateways_clock(ahead_ms, whole):
    bus, delivered = ScriptedBus(), []
    await Links(bus, "gateway").listen(delivered.append, resubscribe=None)
    before_ms = now_ms()
    at_ms = before_ms + ahead_ms
    state = {
        "opens_at_ms": at_ms,
        "closes_at_ms": at_ms + 5000,
        "seats": [{}, {"forfeits_at_ms": at_ms + 25_000}],
    }
    update = {"match": {"state": state}} if whole else {"match_state": state}
    bus.receive(ToGateway(number=1, sent_at_ms=at_ms, deliveries=[{"update": update}]))

    told = delivered[0].update.match.state if whole else delivered[0].update.match_state
    assert before_ms <= told.opens_at_ms <= now_ms()
    assert told.closes_at_ms == told.opens_at_ms + 5000
    assert [seat.forfeits_at_ms for seat in told.seats] == [0, told.opens_at_ms + 25_000]


def test_a_stall_is_no_skew_but_a_clock_that_stays_behind_is():
    skew = Skew()
    assert [skew.measure_ms(age, at_s) for age, at_s in [(2, 0), (20_000, 40), (3, 41)]] == [0] * 3
    assert [skew.measure_ms(2000, at_s) for at_s in (50, 75, 110)] == [0, 0, 2000]
