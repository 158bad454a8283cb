import pytest
from playwright.sync_api import sync_playwright

from tests.support.stack import Stack
from tests.web.browser import Visitor, launch

# No clock acts unless a test shortens it, however slow the machine is.
PATIENT = {
    "ready_s": 120,
    "turn_s": 120,
    "grace_s": 120,
    "house_wait_s": 120,
    "reveal_pause_s": 0,
    "bot_pause_s": 0,
    "stall_s": 20,
    "lease_s": 60,
}


@pytest.fixture(scope="module")
def stack(request):
    """One for each module, with that module's SETTINGS and REPLICAS."""
    settings = PATIENT | getattr(request.module, "SETTINGS", {})
    with Stack(settings, replicas=getattr(request.module, "REPLICAS", None)) as stack:
        yield stack
        stack.assert_books_balance()
        assert "Traceback" not in stack.log("gateway")


# Not for the session: Playwright's event loop would get in the way of later async tests.
@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield launch(playwright)


@pytest.fixture
def visit(browser, stack):
    """Opens browsers that share nothing. An error in any of their consoles fails the test."""
    visitors = []

    def visit(url=None, **device):
        visitors.append(Visitor(browser, url or stack.web, **device))
        return visitors[-1]

    yield visit
    for visitor in visitors:
        visitor.context.close()
    assert [error for visitor in visitors for error in visitor.errors] == []
