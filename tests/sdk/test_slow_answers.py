"""A match's clock runs whether or not the other services answer."""

import asyncio

import pytest

from cardclash import Client, Mode, Retry, TicketState
from cardclash_proto.v1 import queue_pb2
from tests.sdk.scripted import Dealer, ScriptedGateway

pytestmark = pytest.mark.timeout(30)


def start_match_and_never_answer(gateway):
    async def answer():
        (await gateway.streams.get()).send(match=Dealer().deal().match())
        await asyncio.Event().wait()

    return answer


def client_of(gateway, poll_s):
    return Client(gateway.address, access_token="token", retry=Retry(poll_s=poll_s, attempt_s=3600))


async def test_a_match_is_played_although_its_join_is_never_answered():
    async with ScriptedGateway() as gateway, client_of(gateway, poll_s=3600) as client:
        gateway.will("JoinQueue", start_match_and_never_answer(gateway))
        ticket = await client.join_queue(Mode.REVEALED, fee=100)
        assert (await ticket.match()).id == ticket.info.match_id == "match-1"
        assert not await ticket.cancel()


async def test_a_match_is_played_although_joining_its_lobby_is_never_answered():
    async with ScriptedGateway() as gateway, client_of(gateway, poll_s=3600) as client:
        gateway.will("JoinLobby", start_match_and_never_answer(gateway))
        lobby = await client.lobbies.join("CODE", fee=100)
        assert (await lobby.match()).id == "match-1"


async def test_a_match_is_played_although_a_poll_is_never_answered():
    async with ScriptedGateway() as gateway, client_of(gateway, poll_s=0.01) as client:
        queued = queue_pb2.JoinQueueResponse(ticket={"id": "ticket", "state": TicketState.QUEUED})
        gateway.will("JoinQueue", queued, start_match_and_never_answer(gateway))
        assert (await client.quick_match(Mode.REVEALED, fee=100)).id == "match-1"
