"""The simulated tab keeps to its live match, as the page does, whatever history says meanwhile."""

import asyncio
from types import SimpleNamespace

import pytest

from cardclash_bench.page.habits import habits_of
from cardclash_bench.page.tab import Tab
from cardclash_proto.v1.match_pb2 import PHASE_PLAYING, Match, MatchState
from cardclash_proto.v1.play_pb2 import Snapshot, Update, Updates
from cardclash_proto.v1.queue_pb2 import TICKET_STATE_QUEUED, Ticket

QUEUED = Ticket(id="ticket", state=TICKET_STATE_QUEUED, queued_at_ms=1_000)
NEXT = Ticket(id="next", state=TICKET_STATE_QUEUED, queued_at_ms=2_000)


def live(name):
    return Match(id=name, state=MatchState(match_id=name, phase=PHASE_PLAYING, turn=1))


def ended(name):
    """By a worker whose clock was a minute ahead."""
    return Match(id=name, started_at_ms=60_000, state=MatchState(match_id=name, ending={}))


async def tab_after(newest_in_history, *updates):
    async def call(name, **fields):
        if name not in ("ListMatches", "GetMatch"):
            await asyncio.Event().wait()
        return SimpleNamespace(matches=[newest_in_history], match=newest_in_history)

    tab = Tab(SimpleNamespace(call=call, close=lambda: None), habits_of(False), on_socket=True)
    tab._take(Updates(number=2, updates=updates))
    await asyncio.sleep(0)
    await tab.close()
    return tab


@pytest.mark.parametrize("older", ["played", "missed"])
async def test_an_older_match_does_not_take_the_place_of_a_live_one(older):
    tab = await tab_after(
        ended(older),
        Update(match=ended("played")),
        Update(ticket=QUEUED),
        Update(snapshot=Snapshot()),
        Update(match=live("new")),
        Update(match=ended("played")),
    )
    assert tab.is_playing and tab.match.id == "new"


@pytest.mark.parametrize(("newest", "shown"), [("first", "second"), ("missed", "missed")])
async def test_only_a_match_that_it_has_not_seen_counts_as_missed(newest, shown):
    played = [Update(match=ended(name)) for name in ("first", "second")]
    tab = await tab_after(ended(newest), *played, Update(ticket=QUEUED), Update(snapshot={}))
    assert (tab.match.id, tab.ticket) == (shown, None)


@pytest.mark.parametrize(
    "between",
    [
        [Update(match=ended("its")), Update(ticket=NEXT), Update(match=ended("next"))],
        [Update(match=ended("its")), Update(snapshot={})],
        [Update(snapshot=Snapshot(match=live("its"))), Update(match=ended("its"))],
    ],
    ids=["another ticket", "a reconnect", "a reconnect into its match"],
)
async def test_a_notice_that_comes_after_its_tickets_match_starts_no_wait(between):
    """No update says that a ticket is matched, and an outage of JetStream holds notices up."""
    tab = await tab_after(ended("its"), Update(ticket=QUEUED), *between, Update(ticket=QUEUED))
    assert tab.ticket is None


async def test_a_notice_brings_back_a_ticket_that_was_newer_than_the_snapshot():
    played = Update(match=ended("played"))
    tab = await tab_after(ended("played"), played, Update(ticket=QUEUED), Update(snapshot={}))
    assert tab.ticket is None
    tab.take_ticket(QUEUED)
    assert tab.ticket == QUEUED
