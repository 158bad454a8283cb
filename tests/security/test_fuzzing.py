from tests.security.fuzzing import Fuzzer
from tests.support.players import METHODS
from tests.support.services import books_balance
from tests.support.stack import Stack

SETTINGS = {
    "reveal_pause_s": 0,
    "ready_s": 600,
    "turn_s": 600,
    "house_wait_s": 600,
}


async def test_no_request_however_odd_gives_unknown_or_internal():
    with Stack(SETTINGS) as stack:
        fuzzer = Fuzzer(stack, seed=1)
        await fuzzer.round(calls_each=15)

        assert fuzzer.failures == []
        assert fuzzer.outcomes.keys() == METHODS.keys()
        # A fuzzer that is turned away by a rate limit tests nothing behind it.
        assert sum("OK" in outcomes for outcomes in fuzzer.outcomes.values()) >= 0.6 * len(METHODS)
        assert [p.label for p in stack.status().processes if p.restarts] == []
        assert [p.label for p in stack.status().processes if "Traceback" in stack.log(p.name)] == []
        await books_balance(stack)
