import signal
from contextlib import suppress

import pytest

from cardclash_stack import up
from cardclash_stack.supervisor import STOP_SIGNALS, has_ended


def test_a_stop_signal_waits_until_a_child_has_been_polled():
    class Child:
        holds_its_lock = False

        def poll(self):
            self.holds_its_lock = True
            signal.raise_signal(signal.SIGINT)
            self.holds_its_lock = False

    with pytest.raises(KeyboardInterrupt):
        has_ended(child := Child())
    assert not child.holds_its_lock


def test_the_stack_stops_even_if_python_drops_the_interrupt():
    class Restarting:
        rounds = 0

        def tend(self):
            self.rounds += 1
            assert self.rounds == 1, "it went on after SIGTERM"
            with suppress(KeyboardInterrupt):  # as a fork's hook does
                signal.raise_signal(signal.SIGTERM)

    before = {number: signal.signal(number, up._interrupt) for number in STOP_SIGNALS}
    try:
        up._look_after(supervisor := Restarting(), None, None, print, stop_on_eof=False)
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
    assert supervisor.rounds == 1
