import pytest

from cardclash_runtime.database.connections import Database
from tests.support.stack import Servers


@pytest.fixture(scope="package")
def servers():
    """Only the few tests of stores and handlers ask for these."""
    with Servers() as servers:
        yield servers


@pytest.fixture
async def db(servers):
    servers.admin_sql(
        "TRUNCATE matchmaker.activities, matchmaker.tickets, matchmaker.pairings, "
        "matchmaker.fee_offer, matchmaker.pauses, matchmaker.outbox, matchmaker.lobbies CASCADE"
    )
    db = Database(servers.database_url("matchmaker"), "matchmaker", connections=3)
    yield db
    await db.close()
