"""A worker's audience and a gateway's relay, joined by a bus that the test controls."""

import asyncio
import dataclasses
import random
import time
from types import SimpleNamespace

import pytest

from cardclash_gateway.edge.clients import NOBODY
from cardclash_gateway.spectators.relay import Relay
from cardclash_gateway.spectators.viewers import Viewer
from cardclash_log import views
from cardclash_log.updates import updated
from cardclash_match.hosting.audience import LAPSES_AFTER_S
from cardclash_proto.bus.v1.spectators_pb2 import Venue, Watching
from cardclash_proto.v1.match_pb2 import Match
from cardclash_proto.v1.spectators_pb2 import SpectateResponse
from cardclash_runtime.errors import ApiError
from cardclash_runtime.metrics import BUGS
from tests.spectators.worker import WORKER, Worker
from tests.support.matches import Play


class Gateway:
    def __init__(self, worker, is_lost=lambda: False):
        self.worker, self.is_lost = worker, is_lost
        self.now_s = time.monotonic()
        self.relay = Relay(self, "gateway", self, self, lambda search: search.close())
        self.broadcast = self.relay.follow(worker.match.id, Venue(worker_id=WORKER))

    def viewer(self):
        viewer = Viewer(SimpleNamespace(identity=NOBODY), self.broadcast)
        self.broadcast.viewers.add(viewer)
        return viewer

    def wake(self, viewers):
        for viewer in viewers:
            viewer.due.set()

    async def publish(self, subject, watching):
        if not self.is_lost() and await self.worker.audience.answer(watching):
            await self.worker.journal.flush()

    async def wait(self, seconds):
        self.now_s += seconds
        await self.relay.step(self.now_s)
        while self.worker.sent:
            _, message = self.worker.sent.pop(0)
            if not self.is_lost():
                self.relay.receive(message)


async def read(viewer):
    viewer.due.set()
    return SpectateResponse.FromString((await viewer.next()).SerializeToString())


def without_cards(match):
    """A card's definition may come twice, and in any order."""
    view = match.state.clash_cardz
    ids = {card.id for card in view.cards}
    match = Match.FromString(match.SerializeToString())
    if ids:
        match.state.clash_cardz.ClearField("cards")
    return match, ids


@pytest.mark.parametrize("mode", ["revealed", "2v2"])
@pytest.mark.parametrize("seed", range(5))
async def test_whatever_is_lost_a_reader_sees_only_true_states_and_then_the_latest(mode, seed):
    rng, loss = random.Random(seed), 0.3
    worker = Worker(Play(seed, mode))
    gateway = Gateway(worker, lambda: rng.random() < loss)
    viewer, seen, true_states = gateway.viewer(), Match(), []

    async def look():
        nonlocal seen
        news = await read(viewer)
        if kind := news.WhichOneof("news"):
            seen = news.match if kind == "match" else updated(seen, news.match_state)
            assert without_cards(seen) in true_states

    await worker.deal()
    for _ in range(6):
        for seat in worker.seats:
            worker.wait_for_turn()
            await worker.move(seat)
            worker.match.write_public_match(now := Match())
            true_states.append(without_cards(now))
            await gateway.wait(0.6)
            if rng.random() < 0.5:
                await look()
    loss = 0
    for _ in range(3):
        await gateway.wait(3)
    await look()
    assert without_cards(seen) == true_states[-1]


async def test_a_crowd_shares_one_message_and_one_that_never_read_gets_only_the_latest():
    worker = Worker(Play())
    gateway = Gateway(worker)
    *keen, asleep = (gateway.viewer() for _ in range(4))
    await worker.deal()
    await gateway.wait(0)
    for viewer in (*keen, asleep):
        assert (await read(viewer)).match.state.turn == 1
    for number in (1, 2, 3):
        await worker.turn()
        assert [len(views.states) for _, views in worker.sent] == [1, 1]
        await gateway.wait(0)
        frames = [await viewer.next() for viewer in keen]
        assert len({id(frame.news.binary) for frame in frames}) == 1
        state = SpectateResponse.FromString(frames[0].SerializeToString()).match_state
        assert [clash.number for clash in state.card_clash.clashes] == [number]
    assert len((await read(asleep)).match.state.card_clash.clashes) == 3
    assert (await read(asleep)).WhichOneof("news") is None


async def test_nothing_is_shown_before_it_is_committed():
    worker = Worker(Play())
    await worker.deal()
    await worker.watched_from("gateway")
    worker.sent.clear()
    begun, durable = asyncio.Event(), asyncio.Event()

    async def slow_commit(*_):
        begun.set()
        await durable.wait()

    worker.commit = slow_commit
    moving = asyncio.create_task(worker.move(0))
    await begun.wait()
    await worker.audience.answer(Watching(gateway_id="newcomer", match_ids=[worker.match.id]))
    assert not any(message.states or message.matches for _, message in worker.sent)
    durable.set()
    await moving
    assert worker.sent[-1][1].states[0].seats[0].acted


@pytest.mark.parametrize("how", ["never came", "left", "fell silent"])
async def test_no_public_view_is_made_of_a_match_that_nobody_watches(how, monkeypatch):
    worker = Worker(Play())
    await worker.deal()
    if how != "never came":
        await worker.watched_from("gateway")
    if how == "left":
        await worker.audience.answer(Watching(gateway_id="gateway"))
    if how == "fell silent":
        worker.now_s += LAPSES_AFTER_S + 1
    worker.sent.clear()
    made = []
    monkeypatch.setattr(views, "public_view", lambda *_: made.append(1))
    await worker.turn()
    assert (made, worker.sent, worker.audience.count_watched()) == ([], [], 0)


async def test_a_bug_in_the_public_view_ends_the_watching_and_not_the_match():
    play, bugs = Play(), BUGS._value.get()
    worker = Worker(play, dataclasses.replace(play.table.game, public_view=lambda state: 1 / 0))
    gateway = Gateway(worker)
    viewer = gateway.viewer()
    await worker.deal()
    await gateway.wait(0)
    with pytest.raises(ApiError, match="has a bug"):
        await viewer.next()
    await gateway.wait(0)
    await worker.turn()
    assert (worker.table.turn, worker.table.ending, BUGS._value.get()) == (2, None, bugs + 1)


async def test_spectators_of_a_worker_that_stays_silent_are_told_to_come_again():
    gateway = Gateway(Worker(Play()), is_lost=lambda: True)
    viewer = gateway.viewer()
    await gateway.wait(20)
    assert not viewer.closed
    await gateway.wait(20)
    assert viewer.closed.reason == "UNAVAILABLE"


async def test_a_finished_match_is_forgotten_however_often_it_is_asked_for():
    """Its picture has names that may since have been erased, and its venue says that it is live."""
    worker = Worker(Play())
    gateway = Gateway(worker)
    asleep = gateway.viewer()
    await worker.deal()
    await gateway.wait(0)
    await worker.ask(1, command={"leave": {}})
    for _ in range(3):
        await gateway.wait(3)
    assert gateway.broadcast.picture.has_ended
    assert not asleep.closed
    await gateway.wait(60)
    assert gateway.relay.broadcasts == {}
    assert asleep.closed.reason == "UNAVAILABLE"
