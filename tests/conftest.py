import gc
import os
import signal
import sys
import time
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.support.environment import standardise

DAY_S = 86_400
LONGEST_DAILY_TEST_S = 120
# Files that take a minute or more. Started last, one would leave the other jobs idle at the end.
LONGEST_FIRST = (
    "chaos/test_chaos.py",
    "schedule/test_schedules.py",
    "chaos/test_cases.py",
    "ops/test_health.py",
    "database/test_failover.py",
    "web/test_proxies.py",
    "ops/test_monitoring.py",
    "release/test_rolling_upgrade.py",
    "ops/test_deployment.py",
    "ops/test_kubernetes.py",
    "web/test_tournaments.py",
    "web/test_monkey.py",
    "web/test_playing.py",
    "web/test_cardz.py",
    "web/test_embedding.py",
    "web/test_mishaps.py",
    "web/test_rooms.py",
    "web/test_table.py",
    "release/test_data.py",
    "web/test_console.py",
    "web/test_harm.py",
    "web/test_example_portal.py",
    "web/test_account.py",
)

standardise(os.environ)
# A shell's background job ignores SIGINT, and so would the programs that tests send Ctrl-C.
signal.signal(signal.SIGINT, signal.default_int_handler)
# The same examples every time, and no verdict on the speed of a busy machine.
settings.register_profile(
    "steady",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("steady")


@pytest.fixture(scope="module")
def servers():
    # Imported here, so that the tests of the models do not pay for it.
    from tests.support.stack import Servers

    with Servers() as servers:
        yield servers


@pytest.fixture
def one_day():
    """For a test of a daily limit, which midnight UTC would reset half way through."""
    while DAY_S - time.time() % DAY_S < LONGEST_DAILY_TEST_S:
        time.sleep(1)


def pytest_collection_modifyitems(items):
    ranks = {Path(__file__).parent / name: rank for rank, name in enumerate(LONGEST_FIRST)}
    assert all(map(Path.exists, ranks))
    items.sort(key=lambda item: ranks.get(item.path, len(ranks)))


def pytest_collection_finish():
    # Or each full collection walks every module of the suite, and pauses a test's clients.
    gc.freeze()
    gc.set_threshold(50_000, 20, 20)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """Show the logs of every running stack with a failure."""
    report = yield
    # Not imported here, so that tests that need no stack do not pay for it.
    support = sys.modules.get("tests.support.stack")
    if report.failed and support:
        for stack in support.open_stacks:
            report.sections.append((f"Logs in {stack.data_dir}", stack.log_tails()))
    return report
