import pytest

from cardclash_gateway.transport.grpc.write_lag import WriteLag


@pytest.mark.parametrize(
    ("writes_s", "lag_s"),
    [([0.5, 0.3] * 100, 0.3), ([9] * 200 + [0.001], 0.001), ([9] * 3, 0)],
    ids=["all are slow", "slow readers", "a quiet gateway"],
)
def test_only_a_backlog_that_holds_up_every_write_is_lag(writes_s, lag_s):
    lag = WriteLag()
    for took_s in writes_s:
        lag.note(took_s)
    assert [lag.take_s(), lag.take_s()] == [lag_s, 0]
