import pytest

from cardclash_proto.bus.v1.events_pb2 import MatchEnded, Pairing
from cardclash_proto.v1.admin_pb2 import ListStuckRequest
from cardclash_runtime.bus import subjects
from cardclash_runtime.bus.inbox import Inbox
from cardclash_runtime.bus.outbox import Outbox
from cardclash_runtime.database.connections import Database
from cardclash_runtime.errors import UnavailableError
from cardclash_runtime.ids import new_id, now_ms
from cardclash_wallet.pots.backstop import Backstop
from tests.support.match_status import match_service_on
from tests.support.services import bus_of

SWEEP_S = 1000


class World:
    def __init__(self, servers, db, bus, matches):
        self.servers, self.matches = servers, matches
        self.inbox, self.endings = Inbox(db, "wallet"), []
        self.inbox.on(subjects.MATCH_ENDED, MatchEnded, self._note_endings)
        self.backstop = Backstop(Outbox(db, "wallet"), self.inbox, bus, SWEEP_S)

    async def _note_endings(self, endings):
        self.endings += endings

    def open_pot(self, age_s):
        match_id = new_id()
        self.servers.admin_sql(
            "INSERT INTO wallet.open_pots VALUES (%s, now() - make_interval(secs => %s), 200, %s)",
            match_id,
            age_s,
            Pairing(match_id=match_id).SerializeToString(),
        )
        return match_id

    def end(self, match_id, ago_s=0):
        summary = {"id": match_id, "ending": {"ended_at_ms": now_ms() - 1000 * ago_s}}
        return self.matches.answer.ended.add(summary=summary)


@pytest.fixture
async def world(servers):
    servers.admin_sql("DELETE FROM wallet.open_pots; DELETE FROM wallet.outbox")
    db = Database(servers.database_url("wallet"), "wallet", connections=1)
    async with bus_of(servers, "wallet") as bus, match_service_on(servers) as matches:
        yield World(servers, db, bus, matches)
    await db.close()


async def test_old_pots_are_asked_about_at_every_fourth_sweep(world):
    world.matches.answer.live.extend([world.open_pot(age_s=2 * SWEEP_S), world.open_pot(age_s=0)])
    questions = []
    for _ in range(8):
        await world.backstop.sweep()
        questions.append(len(world.matches.asked))
    assert questions == [0, 0, 0, 1, 1, 1, 1, 2]


async def test_after_a_break_in_the_events_every_pot_is_checked_as_soon_as_it_can_be(world):
    ending, unstarted = world.end(world.open_pot(age_s=0)), world.open_pot(age_s=0)
    world.inbox.interruptions += 1
    world.matches.is_down = True
    with pytest.raises(UnavailableError):
        await world.backstop.sweep()

    world.matches.is_down = False
    await world.backstop.sweep()
    await world.backstop.sweep()

    assert world.endings == [ending]
    [row] = world.servers.admin_sql("SELECT subject, body FROM wallet.outbox")
    assert (row.subject, Pairing.FromString(row.body).match_id) == (subjects.POT_OPENED, unstarted)


async def test_a_pot_is_stuck_if_its_match_has_long_ended_or_has_never_started(world):
    long_ended, unstarted, live, just_ended = (
        world.open_pot(age_s) for age_s in (9000, 8000, 7000, 6000)
    )
    world.open_pot(age_s=0)
    world.end(long_ended, ago_s=5000)
    world.end(just_ended)
    world.matches.answer.live.append(live)

    answer = await world.backstop.list_stuck(ListStuckRequest(older_than_s=3600), None)

    listed = [(stuck.match_id, stuck.kind) for stuck in answer.stuck]
    assert listed == [(long_ended, "not_closed"), (unstarted, "not_started")]
