import pytest


@pytest.fixture(scope="module")
def servers():
    # Imported here, so that the tests of the models do not pay for it.
    from tests.support.stack import Servers

    with Servers() as servers:
        yield servers
