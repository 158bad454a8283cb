import random

import pytest
from structlog.testing import capture_logs

from cardclash_runtime.bus.denials import Denials
from cardclash_runtime.service.dependencies import DEPENDENCIES
from cardclash_runtime.service.health import Health

EVENT = 'nats: permissions violation for publish to "event.wallet.pot_opened"'
REPLY = 'nats: permissions violation for publish to "inbox.gateway.a.b"'


def health_of(*names):
    health = Health()
    for name in names:
        health.expect(name)
    return health


@pytest.mark.parametrize("name", DEPENDENCIES)
def test_each_outage_and_each_return_is_logged_once_whatever_the_reports(name):
    chance, health, dependency = random.Random(name), health_of(name), DEPENDENCIES[name]
    in_a_row, expected = 0, []
    with capture_logs() as lines:
        for n in range(500):
            is_bad = chance.random() < 0.8
            if is_bad and in_a_row + 1 == dependency.patience:
                expected.append((dependency.lost, "warning"))
            if not is_bad and in_a_row >= dependency.patience:
                expected.append((dependency.back, "info"))
            in_a_row = in_a_row + 1 if is_bad else 0
            cause = f"cause {n}" if dependency.most_causes == 1 else "one cause"
            health.report(name, cause if is_bad else "")
            assert health.is_up(name) == (in_a_row < dependency.patience)
    assert expected == [(line["event"], line["log_level"]) for line in lines] != []


def test_a_database_that_comes_back_read_only_is_logged_again_and_only_once():
    health = health_of("database")
    with capture_logs() as lines:
        for cause in ("shutting down", "shutting down", "read-only", "shutting down", "read-only"):
            health.report("database", cause)
    assert [line["cause"] for line in lines] == ["shutting down", "read-only"]


def test_a_symptom_is_not_blamed_while_its_cause_lasts_or_just_after():
    health = health_of("disk", "commits")
    health.report("disk", "full")
    for _ in range(20):
        health.report("commits", "failing")
    health.report("disk", "")
    health.report("commits", "failing")
    assert health.has(DEPENDENCIES)


def test_a_denied_message_counts_until_none_has_been_denied_for_ten_seconds():
    denials = Denials()
    assert not denials.note("nats: unexpected EOF", 0)
    assert denials.note(EVENT, 0) and denials.note(EVENT, 5)
    assert [denials.trouble(now_s) for now_s in (5, 14, 15)] == [EVENT, EVENT, ""]


def test_denied_replies_count_only_if_they_outlast_the_calls_that_nats_forgot():
    denials = Denials()
    troubles = []
    for now_s in (0, 5, 10, 15):
        denials.note(REPLY, now_s)
        troubles.append(denials.trouble(now_s))
    assert troubles == ["", "", "", REPLY]
