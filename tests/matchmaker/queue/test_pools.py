from dataclasses import replace
from datetime import timedelta
from random import Random
from types import SimpleNamespace

from sqlalchemy import func, update

from cardclash_matchmaker.activities.model import Entrant
from cardclash_matchmaker.admission.availability import Availability
from cardclash_matchmaker.admission.model import Pause
from cardclash_matchmaker.admission.store import add_pause
from cardclash_matchmaker.catalog import Catalog
from cardclash_matchmaker.fees import store as fees
from cardclash_matchmaker.lifecycle.pairer import Pairer
from cardclash_matchmaker.lifecycle.store import pairings_of
from cardclash_matchmaker.queue import store
from cardclash_matchmaker.queue.model import Application
from cardclash_matchmaker.queue.pools import Pools
from cardclash_matchmaker.settings import MatchmakerSettings
from cardclash_matchmaker.tables import activities
from cardclash_runtime.bus.outbox import Outbox
from cardclash_runtime.database.clock import database_now_ms
from cardclash_runtime.ids import new_id
from tests.matchmaker.formats import FOR_TWO


async def queue(sql, format, count):
    asking = [Application(Entrant(new_id(), "x"), True, "r", 0, format) for _ in range(count)]
    return await store.issue(sql, {new_id(): asked for asked in asking}, house_wait_s=600)


async def test_a_new_pause_holds_at_once_and_its_crowd_of_tickets_hides_no_others(db):
    settings, outbox = MatchmakerSettings(), Outbox(db, "matchmaker")
    catalog, unaware = Catalog(settings), Availability(db, settings, lambda: False)
    pools = Pools(outbox, catalog, Pairer(catalog, 30, Random(1)), unaware)
    await add_pause(db, Pause(fee=500))

    # In one transaction the database's clock stands still, so nobody comes to look absent.
    async with outbox.transaction() as tx:
        await queue(tx.sql, replace(FOR_TWO, fee=500), store.MAX_CANDIDATES + 1)
        others = await queue(tx.sql, FOR_TWO, 2)
        matched = await pools.pair(tx, [replace(FOR_TWO, fee=500), FOR_TWO])

    assert {ticket.id for ticket in matched} == {ticket.id for ticket in others}


async def test_tickets_at_a_withdrawn_fee_are_not_paired_while_they_wait_to_be_dropped(db):
    settings, outbox = MatchmakerSettings(), Outbox(db, "matchmaker")
    catalog, unaware = Catalog(settings), Availability(db, settings, lambda: False)
    pools = Pools(outbox, catalog, Pairer(catalog, 30, Random(1)), unaware)
    await fees.save(db, [7])

    async with outbox.transaction() as tx:
        await queue(tx.sql, FOR_TWO, 2)
        offered = await queue(tx.sql, replace(FOR_TWO, fee=7), 2)
        matched = await pools.pair(tx, [FOR_TWO, replace(FOR_TWO, fee=7)])

    assert {ticket.id for ticket in matched} == {ticket.id for ticket in offered}


async def test_a_pairing_expires_by_the_databases_clock_whatever_the_matchmakers(db, monkeypatch):
    monkeypatch.setattr("cardclash_runtime.ids.time", SimpleNamespace(time_ns=lambda: 10**18))
    settings, outbox = MatchmakerSettings(), Outbox(db, "matchmaker")
    catalog, availability = Catalog(settings), Availability(db, settings, lambda: False)
    pools = Pools(outbox, catalog, Pairer(catalog, 30, Random(1)), availability)

    async with outbox.transaction() as tx:
        await queue(tx.sql, FOR_TWO, 2)
        ticket, _ = await pools.pair(tx, [FOR_TWO])
        [pairing] = await pairings_of(tx.sql, [ticket.match_id])
        assert pairing.expires_at_ms == await database_now_ms(tx.sql) + 30_000


async def test_pairing_one_pool_leaves_the_others_to_another_replica(db):
    settings, outbox = MatchmakerSettings(), Outbox(db, "matchmaker")
    catalog, availability = Catalog(settings), Availability(db, settings, lambda: False)
    pools = Pools(outbox, catalog, Pairer(catalog, 30, Random(1)), availability)
    dearer = replace(FOR_TWO, fee=500)
    issued = [await queue(db, format, 2) for format in (FOR_TWO, dearer)]
    # Present for as long as this test may take.
    await db.execute(update(activities).values(seen_at=func.now() + timedelta(hours=1)))

    async with outbox.transaction() as one, outbox.transaction() as another:
        matched = [await pools.pair(one, [FOR_TWO]), await pools.pair(another, [dearer])]

    assert [{t.id for t in some} for some in matched] == [{t.id for t in some} for some in issued]
