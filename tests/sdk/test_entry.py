"""A tournament's updates and matches come unasked, late or not at all."""

import pytest

from cardclash import Client, EntryState, Mode, Retry, TicketState, TournamentState
from cardclash_proto.v1 import queue_pb2
from cardclash_proto.v1 import tournaments_pb2 as api
from tests.sdk.scripted import Dealer, ScriptedGateway

pytestmark = pytest.mark.timeout(60)


@pytest.fixture
async def gateway():
    async with ScriptedGateway() as gateway:
        gateway.will("GetTournament", api.GetTournamentResponse(tournament=cup(1)))
        yield gateway


def client_of(gateway, poll_s=3600):
    return Client(gateway.address, access_token="token", retry=Retry(poll_s=poll_s))


def cup(revision, state=EntryState.NONE):
    entry = {"state": state} if state else None
    return api.Tournament(id="cup", revision=revision, state=TournamentState.RUNNING, entry=entry)


def cup_match(match_id):
    match = Dealer(match_id).deal().match()
    match.tournament_id = "cup"
    return match


async def test_a_match_and_an_update_may_overtake_the_answer_to_the_last_entry(gateway):
    async def start_and_then_answer():
        stream = await gateway.streams.get()
        async with client.updates() as updates:
            stream.send(match=cup_match("first"))
            stream.send(tournament=cup(3, EntryState.OUT))
            await anext(update async for update in updates if update.HasField("tournament"))
        return api.EnterTournamentResponse(tournament=cup(2, EntryState.ENTERED))

    gateway.will("EnterTournament", start_and_then_answer)
    async with client_of(gateway) as client:
        entry = await client.tournaments.enter("cup")
        assert [match.id async for match in entry.matches()] == ["first"]


async def test_a_restarted_program_gets_its_live_match_and_asks_for_a_lost_update(gateway):
    gateway.snapshot.match.CopyFrom(cup_match("live"))
    states = cup(2, EntryState.PLAYING), cup(3, EntryState.OUT)
    gateway.will("GetTournament", *(api.GetTournamentResponse(tournament=one) for one in states))
    async with client_of(gateway, poll_s=0.01) as client:
        entry = await client.tournaments.entry("cup")
        assert [match.id async for match in entry.matches()] == ["live"]


async def test_a_tournaments_match_is_not_taken_for_that_of_a_ticket(gateway):
    queued = {"id": "ticket", "state": TicketState.QUEUED}
    gateway.will("JoinQueue", queue_pb2.JoinQueueResponse(ticket=queued))
    async with client_of(gateway) as client:
        ticket = await client.join_queue(Mode.REVEALED, fee=100)
        stream = await gateway.streams.get()
        stream.send(match=cup_match("first"))
        stream.send(ticket=queued | {"revision": 1, "state": TicketState.CANCELLED})
        await ticket.wait_for(lambda: ticket.state is not TicketState.QUEUED)
        assert ticket.state is TicketState.CANCELLED
