from functools import partial

import pytest

from cardclash_matchmaker.lifecycle import store
from cardclash_matchmaker.lifecycle.handlers import Lifecycle
from cardclash_matchmaker.lifecycle.model import Match
from cardclash_matchmaker.lifecycle.recovery import Recovery
from cardclash_matchmaker.lobbies.changes import close_unpaid
from cardclash_matchmaker.queue.tickets import return_to_queue
from cardclash_matchmaker.tournaments.endings import close_matches
from cardclash_proto.bus.v1.calls_pb2 import Fates
from cardclash_proto.bus.v1.events_pb2 import MatchEnded, Pairing
from cardclash_runtime.batcher import MAX_BATCH
from cardclash_runtime.bus import subjects
from cardclash_runtime.bus.inbox import Inbox
from cardclash_runtime.bus.outbox import Outbox
from cardclash_runtime.errors import UnavailableError
from cardclash_runtime.ids import new_id
from tests.matchmaker.formats import FOR_TWO
from tests.support.match_status import match_service_on
from tests.support.services import bus_of

# So long that only `pass_a_sweep` moves time on.
SWEEP_S = 1000


class World:
    def __init__(self, servers, db, bus, matches):
        self.servers, self.db, self.matches = servers, db, matches
        outbox, self.inbox = Outbox(db, "matchmaker"), Inbox(db, "matchmaker")
        lifecycle = Lifecycle(
            outbox, bus, 60, partial(return_to_queue, 12), close_unpaid, close_matches
        )
        self.inbox.on(subjects.MATCH_ENDED, MatchEnded, lifecycle.ended)
        self.replicas = [Recovery(outbox, self.inbox, bus, SWEEP_S) for _ in range(2)]

    async def pair(self, count=1):
        made = [Pairing(match_id=new_id(), format=FOR_TWO.as_message()) for _ in range(count)]
        await store.add(self.db, made)
        return [pairing.match_id for pairing in made]

    def pass_a_sweep(self):
        self.servers.admin_sql(
            "UPDATE matchmaker.pairings SET at = at - s, next_check_at = next_check_at - s "
            "FROM make_interval(secs => %s) s",
            SWEEP_S,
        )

    async def questions_at_each(self, sweeps):
        counts = []
        for _ in range(sweeps):
            self.matches.asked.clear()
            self.pass_a_sweep()
            for replica in self.replicas:
                await replica.sweep()
            counts.append(len(self.matches.asked))
        return counts

    def announced(self):
        rows = self.servers.admin_sql("SELECT subject, body FROM matchmaker.outbox")
        return [(row.subject, Pairing.FromString(row.body).match_id) for row in rows]


@pytest.fixture
async def world(servers, db):
    async with bus_of(servers, "matchmaker") as bus, match_service_on(servers) as matches:
        yield World(servers, db, bus, matches)


async def test_a_new_match_is_left_to_its_events(world):
    await world.pair()
    await world.replicas[0].sweep()
    assert world.matches.asked == []


async def test_a_live_match_is_asked_about_by_one_replica_at_every_fourth_sweep(world):
    world.matches.answer.live.extend(await world.pair())
    assert await world.questions_at_each(sweeps=6) == [1, 0, 0, 0, 1, 0]
    assert world.announced() == []


async def test_a_match_that_has_not_started_is_announced_again_at_longer_intervals(world):
    [match_id] = await world.pair()
    assert await world.questions_at_each(sweeps=8) == [1, 1, 0, 1, 0, 0, 0, 1]
    assert world.announced() == [(subjects.PAIRED, match_id)] * 4


async def test_after_a_break_in_the_events_a_lost_ending_is_found_at_the_next_sweep(world):
    [match_id] = await world.pair()
    world.matches.answer.live.append(match_id)
    await world.questions_at_each(sweeps=1)
    world.matches.answer = Fates(ended=[MatchEnded(summary={"id": match_id})])

    world.inbox.interruptions += 1
    await world.replicas[0].sweep()

    assert await store.older_than(world.db, 0) == {}


async def test_a_check_that_fails_is_made_again_at_the_next_sweep(world):
    await world.pair()
    world.matches.is_down = True
    with pytest.raises(UnavailableError):
        await world.questions_at_each(sweeps=1)
    world.matches.is_down = False
    assert await world.questions_at_each(sweeps=1) == [1]


async def test_one_sweep_checks_more_than_a_batch(world):
    world.matches.answer.live.extend(await world.pair(MAX_BATCH + 1))
    world.pass_a_sweep()
    await world.replicas[0].sweep()
    assert sorted(world.matches.asked) == sorted(world.matches.answer.live)


async def test_a_claim_passes_over_what_another_replica_holds(world, db):
    held, free = await world.pair(2)
    world.pass_a_sweep()
    async with db.transaction() as sql:
        await store.close(sql, [held])
        assert await store.claim_due(db, SWEEP_S) == [Match(free)]
