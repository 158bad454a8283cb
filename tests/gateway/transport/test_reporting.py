from contextlib import suppress

from structlog.testing import capture_logs

from cardclash_gateway.transport.reporting import REFUSALS_LOGGED_A_MINUTE, Call, Reporter
from cardclash_runtime.errors import ApiError


def test_a_flood_of_one_refusal_is_logged_in_part_counted_in_full_and_hides_no_other():
    now_s = 0
    reporter = Reporter(lambda: now_s)

    def refuse(reason):
        with suppress(ApiError), reporter.call(Call("LogIn", "id")):
            raise ApiError(reason, "")

    with capture_logs() as lines:
        for reason in ["TOKEN_MISSING"] * 1000 + ["SUSPENDED"]:
            refuse(reason)
        now_s += 1
        refuse("TOKEN_MISSING")
    *flood, other, later = lines
    assert (len(flood), other["reason"]) == (REFUSALS_LOGGED_A_MINUTE, "SUSPENDED")
    assert later["unlogged"] == 1000 - REFUSALS_LOGGED_A_MINUTE
