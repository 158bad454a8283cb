import itertools

import pytest

from tests.support.players import Crowd
from tests.support.stack import Stack

FEES = range(100, 400)
_unused_fees = itertools.count(FEES.start + 1)

# No clock and no house gets in the way of a test, however slowly it runs.
PATIENT = {
    "fees": ",".join(map(str, FEES)),
    "reveal_pause_s": 0,
    "bot_pause_s": 0,
    "ready_s": 600,
    "turn_s": 600,
    "grace_s": 600,
    "house_wait_s": 600,
    "batch_interval_s": 0.02,
    "commit_linger_s": 0.002,
}


@pytest.fixture(scope="package")
def shared_stack():
    replicas = {"gateway": 2, "matchmaker": 2, "match": 2, "wallet": 2}
    with Stack(PATIENT, replicas=replicas) as stack:
        yield stack


@pytest.fixture(scope="module")
def stack(request):
    """Two of every service, or one of each with the module's own SETTINGS."""
    if not hasattr(request.module, "SETTINGS"):
        yield request.getfixturevalue("shared_stack")
        return
    with Stack(PATIENT | request.module.SETTINGS) as stack:
        yield stack


@pytest.fixture
async def crowd(stack):
    async with Crowd(stack) as crowd:
        yield crowd
    stack.assert_books_balance()


@pytest.fixture
def fee():
    """A pool that no other test joins."""
    return next(_unused_fees)
