"""A gateway that is slow but not silent."""

import time

from tests.support.operator import metric
from tests.web.wire import Player, start_match

SETTINGS = {"turn_s": 10, "overload_lag_s": 2, "stall_s": 20, "lease_s": 60}


def test_a_turn_in_which_the_gateway_stalled_is_given_back_and_then_runs_out(stack):
    players = Player(stack.web), Player(stack.web)
    with players[0].watch() as watch, players[1].watch():
        start_match(*players, watch)
        with stack.frozen("gateway"):
            time.sleep(3 * SETTINGS["overload_lag_s"])
        given_back = watch.next("matchState")
        assert (given_back["turn"], given_back["phase"]) == (1, "PHASE_PLAYING")
        assert metric(stack, "cardclash_turns_held_total", "match") >= 1
        watch.next("matchState", lambda state: state["turn"] == 2)
