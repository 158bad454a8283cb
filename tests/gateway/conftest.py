import pytest

from cardclash_runtime.database.connections import Database
from tests.support.stack import Servers


@pytest.fixture(scope="module")
def servers():
    with Servers() as servers:
        yield servers


@pytest.fixture
async def db(servers):
    db = Database(servers.database_url("gateway"), "gateway", connections=8)
    yield db
    await db.close()
