import signal

import pytest

from cardclash_stack.supervisor import has_ended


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
