"""With DIRECT_NOTICES, what is for a player goes to its own gateways alone."""

import asyncio
import json
from urllib.request import urlopen

from cardclash_matchmaker.activities.model import PRESENT_S
from cardclash_proto.v1.queue_pb2 import TICKET_STATE_DROPPED
from cardclash_runtime.bus import subjects
from tests.faults.harness import FEE, GRANT, until
from tests.support.players import deal, eventually, form, outcome, play_turn
from tests.support.services import bus_of

SETTINGS = {"direct_notices": True, "ticket_grace_s": 3, "stall_s": 60, "lease_s": 120}
REPLICAS = {"gateway": 2}


def listeners(stack, player):
    """How many gateways NATS would give a notice for that player."""
    monitor = stack.process("nats").health.partition("/healthz")[0]
    subject = subjects.to_player("wallet", player.id, "Notices")
    with urlopen(f"{monitor}/subsz?subs=1&test={subject}", timeout=30) as answer:
        return len(json.load(answer).get("subscriptions_list", []))


async def test_a_match_is_played_and_paid_with_no_notice_or_roll_call_broadcast(crowd, stack):
    ana, bo = await crowd.guests(2)
    broadcasts = []

    async def overhear(message):
        broadcasts.append(message.data)

    async with bus_of(stack, "gateway") as bus:
        for subject in (*subjects.NOTICES, subjects.ROLL_CALL):
            await bus.client.subscribe(subject, cb=overhear)
        await bus.client.flush(60)
        await ana.JoinQueue(format=form(FEE))
        await asyncio.sleep(PRESENT_S + 1)  # only her answers to roll calls keep her present
        await bo.JoinQueue(format=form(FEE))
        await ana.feed.next("ticket")
        players = await deal(ana, bo)
        seats = await asyncio.gather(*(player.play_out() for player in players))
        for player, seat in zip(players, seats, strict=True):
            assert (await player.feed.settlement()).balance == GRANT - FEE + seat.coins

    assert set(broadcasts) == {b""}


async def test_a_gateway_listens_for_a_player_while_it_has_a_stream_there(crowd, stack):
    ana = await crowd.guest()
    await ana.watch()
    elsewhere = crowd.device(ana.session, gateway=2)
    await elsewhere.watch()
    assert listeners(stack, ana) == 2

    await ana.feeds[0].close()
    await elsewhere.close()
    await until(lambda: listeners(stack, ana) == 1)
    ticket = (await ana.JoinQueue(format=form(FEE))).ticket
    await ana.feed.next("ticket", lambda told: told.id == ticket.id)

    await ana.feed.close()
    await until(lambda: listeners(stack, ana) == 0)
    state = "SELECT state FROM matchmaker.tickets WHERE id = %s"
    await until(lambda: stack.admin_sql(state, ticket.id) == [(TICKET_STATE_DROPPED,)])


async def test_seated_players_are_listened_for_again_once_nats_is_back(crowd, stack):
    loser, winner = await crowd.quick_match(FEE)
    await play_turn(loser, winner)
    await asyncio.to_thread(stack.restart, "nats")
    await asyncio.to_thread(stack.wait_until_ready)
    await until(lambda: listeners(stack, winner) == 1)

    async def has_left():
        return await outcome(loser.Leave(match_id=loser.match_id)) in ("OK", "MATCH_OVER")

    await eventually(has_left)
    assert (await winner.feed.settlement()).balance == GRANT + FEE
