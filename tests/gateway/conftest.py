import gc

import pytest

from cardclash_runtime.database.connections import Database


@pytest.fixture
async def db(servers):
    db = Database(servers.database_url("gateway"), "gateway", connections=8)
    yield db
    await db.close()


@pytest.fixture
def no_collector():
    gc.disable()
    yield
    gc.enable()
