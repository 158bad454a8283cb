"""Random taps, double taps, reloads, steps back and network cuts, through all the screens.

MONKEY_SEEDS=1-20 runs more seeds, and MONKEY_STEPS=30 more steps from each screen. A seed fixes the
visitor's choices, but not the server's shuffles or anyone's timing, so a failure prints its steps.
"""

import os

import pytest

from tests.web.monkey import Monkey
from tests.web.network import Network

SETTINGS = {
    "heartbeat_s": 1,
    "streams_per_minute": 10_000,
    "sign_ups_per_hour": 10_000,
    "welcome_grants_per_address": 10_000,
    "house_wait_s": 3,
    "ready_s": 2,
    "turn_s": 6,
    "reveal_pause_s": 0.3,
}
FIRST, _, LAST = os.environ.get("MONKEY_SEEDS", "1").partition("-")
STEPS = int(os.environ.get("MONKEY_STEPS", "4"))


@pytest.mark.timeout(480 + 30 * STEPS)
@pytest.mark.parametrize("seed", range(int(FIRST), int(LAST or FIRST) + 1))
def test_whatever_a_visitor_does_it_pays_only_what_it_meant_and_sees_the_truth(visit, stack, seed):
    with Network(stack.web) as network:
        visitor = visit(network.url, phone=True)
        visitor.page.set_viewport_size({"width": 390, "height": 720})
        monkey = Monkey(visitor, network, stack.web, seed)
        try:
            monkey.run(STEPS)
        finally:
            print(*monkey.trail, sep="\n")
            visitor.context.close()
