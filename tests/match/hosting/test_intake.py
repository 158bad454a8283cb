import time
from types import SimpleNamespace

import pytest

from cardclash_engine.table.events import EndReason
from cardclash_match.hosting.host import Host
from cardclash_match.hosting.intake import Intake
from cardclash_match.hosting.journal import Journal
from cardclash_match.hosting.store import Store, has_void_order
from cardclash_match.settings import MatchSettings
from cardclash_runtime.bus.outbox import Outbox
from cardclash_runtime.database.clock import database_now_ms
from cardclash_runtime.database.connections import Database
from cardclash_runtime.errors import UnavailableError
from cardclash_runtime.ids import new_id, steady_ms
from tests.match.hosting.test_model import pairing_of
from tests.support.matches import played

HOUR_S = 3600


@pytest.fixture
async def worker(servers):
    db = Database(servers.database_url("match"), "match", 1)
    store, matches = Store(db, Outbox(db, "match"), new_id()), {}
    await store.take_lease()

    async def tell_nobody(_):
        pass

    host = Host(matches, Journal(store, matches, tell_nobody, linger_s=HOUR_S), lambda: 0)
    intake = Intake(host, store, tell_nobody, MatchSettings(), lambda: bytes(32))
    yield db, intake, matches
    await db.close()


@pytest.fixture
def ending_on_arrival(worker):
    db, intake, matches = worker

    async def arrive(life_left_s, bot=None):
        pairing = pairing_of(played("expired", bots=[1]))
        pairing.match_id, pairing.players[0].id = new_id(), new_id()
        pairing.players[1].bot = bot or pairing.players[1].bot
        pairing.expires_at_ms = await database_now_ms(db) + 1000 * life_left_s
        await intake.start([pairing])
        ending = matches[pairing.match_id].table.ending
        return ending and ending.reason

    return arrive


@pytest.mark.parametrize("error_s", [-2 * HOUR_S, 2 * HOUR_S])
async def test_expiry_goes_by_the_databases_clock_whatever_the_workers(
    ending_on_arrival, monkeypatch, error_s
):
    steady_ms(0)  # or the wrong clock would set it, for every later test too
    wrong = SimpleNamespace(time_ns=lambda: time.time_ns() + error_s * 10**9)
    monkeypatch.setattr("cardclash_runtime.ids.time", wrong)
    assert await ending_on_arrival(life_left_s=HOUR_S) is None
    assert await ending_on_arrival(life_left_s=-1) is EndReason.EXPIRED


async def test_an_unknown_bot_is_refused_until_its_pairing_has_expired(ending_on_arrival):
    with pytest.raises(ValueError, match="names a bot"):
        await ending_on_arrival(life_left_s=HOUR_S, bot="a-later-bot")
    assert await ending_on_arrival(life_left_s=-1, bot="a-later-bot") is EndReason.EXPIRED


async def test_a_match_is_hosted_though_the_reply_to_its_claim_was_lost(
    ending_on_arrival, monkeypatch
):
    claim = Store.claim

    async def lose_the_reply(*arguments):
        monkeypatch.undo()
        await claim(*arguments)
        raise UnavailableError("the database is not answering")

    monkeypatch.setattr(Store, "claim", lose_the_reply)
    assert await ending_on_arrival(life_left_s=HOUR_S) is None


@pytest.mark.parametrize("is_hosted_elsewhere", [False, True])
async def test_an_expired_pairing_that_cannot_be_hosted_is_voided_unless_another_hosts_it(
    worker, is_hosted_elsewhere
):
    db, intake, matches = worker
    pairing = pairing_of(played("expired", bots=[1]))
    pairing.match_id, pairing.players[0].id = new_id(), new_id()
    if is_hosted_elsewhere:
        pairing.expires_at_ms = await database_now_ms(db) + 1000 * HOUR_S
        await intake.start([pairing])
        matches.clear()
    # As a later version's setup looks to this one.
    pairing.ClearField("setup")
    pairing.expires_at_ms = 0
    await intake.start([pairing])
    assert await has_void_order(db, pairing.match_id) is not is_hosted_elsewhere
