import asyncio
from dataclasses import replace
from random import Random
from types import SimpleNamespace

from cardclash_matchmaker.activities.model import Entrant
from cardclash_matchmaker.admission.availability import Availability
from cardclash_matchmaker.catalog import Catalog
from cardclash_matchmaker.decks.handlers import Decks
from cardclash_matchmaker.lifecycle.pairer import Pairer
from cardclash_matchmaker.queue import model, store
from cardclash_matchmaker.queue.handlers import Queue
from cardclash_matchmaker.queue.model import Application
from cardclash_matchmaker.queue.pools import Pools
from cardclash_matchmaker.queue.ratings import Ratings
from cardclash_matchmaker.settings import MatchmakerSettings
from cardclash_proto.bus.v1.calls_pb2 import Caller
from cardclash_proto.bus.v1.ratings_pb2 import RatingsFound
from cardclash_proto.v1.queue_pb2 import JoinQueueRequest
from cardclash_runtime.bus.outbox import Outbox
from cardclash_runtime.errors import UnavailableError
from cardclash_runtime.ids import new_id
from tests.matchmaker.formats import FOR_FOUR, FOR_TWO
from tests.matchmaker.queue.test_model import queued
from tests.support.players import WAIT_S


def rated(name, rating, format=FOR_TWO, **options):
    return replace(queued(name, format, **options), rating=rating)


def names(groups):
    return sorted("".join(sorted(c.ticket_id for c in people)) for people in groups)


def matches(*oldest_first):
    return names(model.by_rating(model.matches(oldest_first)))


def test_the_nearest_ratings_meet():
    assert matches(*map(rated, "abcd", (1200, 1900, 1250, 1800))) == ["ac", "bd"]


def test_the_last_to_come_is_the_one_who_waits_whatever_its_rating():
    assert matches(*map(rated, "abc", (1200, 1900, 1200))) == ["ab"]


def test_an_unknown_rating_counts_as_middling():
    assert matches(*map(rated, "abcdef", (None, 1000, 2000, 1100, 1900, 1500))) == [
        "af",
        "bd",
        "ce",
    ]


def test_a_block_outweighs_a_near_rating():
    assert matches(rated("a", 1200, blocks="c"), *map(rated, "bcd", (1900, 1250, 1800))) == [
        "ad",
        "bc",
    ]


def test_a_block_that_would_strand_two_costs_the_others_nothing():
    rest = map(rated, "bcdef", (1000, 1990, 1100, 1110, 1980))
    assert matches(rated("a", 2000, blocks="c"), *rest) == ["ab", "cf", "de"]


def test_ratings_never_change_who_starts_or_break_a_block():
    rng = Random(0)
    for _ in range(300):
        ids = "abcdefghijkl"[: rng.randrange(13)]
        waiting = [
            rated(
                name,
                rng.choice([None, rng.randrange(1000, 2000), rng.randrange(1000, 2000)]),
                rng.choice([FOR_TWO, FOR_TWO, FOR_FOUR]),
                due=rng.random() < 0.2,
                blocks=rng.choice(["", "", rng.choice(ids).replace(name, "")]),
            )
            for name in ids
        ]
        in_order = list(model.matches(waiting))
        nearest = list(model.by_rating(in_order))
        assert sorted("".join(names(nearest))) == sorted("".join(names(in_order)))
        assert sorted(map(len, nearest)) == sorted(map(len, in_order))
        for people in nearest:
            assert all(a.would_meet(b) and a.format == b.format for a in people for b in people)


def test_no_other_teams_are_closer():
    rng = Random(0)
    for _ in range(100):
        a, *others = four = [rated(name, rng.randrange(1000, 2000), FOR_FOUR) for name in "abcd"]
        first, second = model.teams(four)
        gap = abs(sum(p.rating for p in first) - sum(p.rating for p in second))
        total = sum(p.rating for p in four)
        assert gap == min(abs(total - 2 * (a.rating + mate.rating)) for mate in others)


def a_queue(db, call, spawn):
    async def admit(applicants):
        return [None] * len(applicants)

    settings, outbox = MatchmakerSettings(), Outbox(db, "matchmaker")
    catalog = Catalog(settings)
    pairer, decks = Pairer(catalog, 30, Random(1)), Decks(outbox, catalog, 1)
    pools = Pools(outbox, catalog, pairer, Availability(db, settings, lambda: False))
    ratings = Ratings(SimpleNamespace(call=call), db, spawn)
    return Queue(
        outbox, settings, decks, SimpleNamespace(check=admit), pairer, pools, ratings
    ), pools


async def test_the_queue_pairs_by_the_ratings_on_its_tickets(db):
    _, pools = a_queue(db, None, None)
    asking = {
        new_id(): Application(Entrant(new_id(), "x"), True, "r", 0, FOR_TWO, rating=0)
        for _ in range(4)
    }
    ratings = dict(zip(sorted(asking), (1200, 1900, 1250, 1800), strict=True))
    async with Outbox(db, "matchmaker").transaction() as tx:
        await store.issue(
            tx.sql, {k: replace(a, rating=ratings[k]) for k, a in asking.items()}, 600
        )
        match_of = {
            ratings[ticket.id]: ticket.match_id for ticket in await pools.pair(tx, [FOR_TWO])
        }
    assert match_of[1200] == match_of[1250] != match_of[1800] == match_of[1900]


async def test_a_join_waits_for_no_rating_and_one_that_comes_late_is_added(db):
    slow, lost = Caller(player_id=new_id()), Caller(player_id=new_id())
    may_answer, lookups = asyncio.Event(), []

    async def call(service, request, *_, **__):
        await may_answer.wait()
        if lost.player_id in request.modes:
            raise UnavailableError("the match service is not answering")
        return RatingsFound(values=dict.fromkeys(request.modes, 1700))

    queue, _ = a_queue(db, call, lambda work: lookups.append(asyncio.create_task(work)))
    joins = asyncio.create_task(queue.joins.run())
    async with asyncio.timeout(WAIT_S):
        for caller in (slow, lost):
            await queue.join(JoinQueueRequest(format=FOR_TWO.as_message()), caller)
    joins.cancel()
    may_answer.set()
    await asyncio.gather(*lookups)
    waiting = {c.entrant.player_id: c.rating for c in await store.all_queued(db, ())}
    assert waiting == {slow.player_id: 1700, lost.player_id: None}
