import pytest

from tests.support.players import Crowd
from tests.support.stack import Stack

# No clock gets in the way of a test, however slowly it runs, unless its module says otherwise.
PATIENT = {
    "reveal_pause_s": 0,
    "ready_s": 600,
    "turn_s": 600,
    "grace_s": 600,
    "house_wait_s": 600,
    "batch_interval_s": 0.02,
    "commit_linger_s": 0.002,
}


@pytest.fixture(scope="module")
def stack(request):
    module = request.module
    with Stack(PATIENT | module.SETTINGS, replicas=getattr(module, "REPLICAS", None)) as stack:
        yield stack


@pytest.fixture
async def crowd(stack):
    stack.wait_until_ready()
    async with Crowd(stack) as crowd:
        yield crowd
    stack.assert_books_balance()
