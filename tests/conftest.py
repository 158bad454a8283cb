import signal
import sys

import pytest

# A shell's background job ignores SIGINT, and so would the programs that tests send Ctrl-C.
signal.signal(signal.SIGINT, signal.default_int_handler)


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
