import random

import pytest

from cardclash_link.pace import Pace

INTERVAL_S = 0.01


def send(commands_per_s, seconds=100):
    """How many messages carry a random flow of commands, and how long each command waits."""
    draw, pace = random.Random(1), Pace(INTERVAL_S)
    at_s, sent_s, free_s, messages, waits_s = 0, -1, 0, 0, []
    while (at_s := at_s + draw.expovariate(commands_per_s)) < seconds:
        if at_s > sent_s:
            sent_s, messages = max(at_s, free_s), messages + 1
            free_s = sent_s + pace.wait_after_sending_s(sent_s)
        waits_s.append(sent_s - at_s)
    return messages / seconds, waits_s


def test_at_half_the_rate_nearly_every_command_goes_at_once():
    _, waits_s = send(commands_per_s=50)
    assert waits_s.count(0) > 0.99 * len(waits_s)


def test_under_load_one_message_goes_in_each_interval_and_no_command_waits_longer():
    messages_per_s, waits_s = send(commands_per_s=1000)
    assert messages_per_s == pytest.approx(1 / INTERVAL_S, rel=0.01)
    assert max(waits_s) <= INTERVAL_S * 1.001
