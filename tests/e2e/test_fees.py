"""`cardclash admin fees`, on two of every service."""

import asyncio
import json

import pytest

from cardclash_proto.v1.lobby_pb2 import LOBBY_STATE_CLOSED
from cardclash_proto.v1.queue_pb2 import TICKET_STATE_DROPPED
from cardclash_runtime.errors import reason_name
from tests.audit.running import Commands
from tests.e2e.conftest import FEES
from tests.support.operator import metric, operator_of
from tests.support.players import eventually, form, outcome, refused


@pytest.fixture
def cardclash(stack):
    commands = Commands(data_dir=stack.data_dir)
    yield commands
    commands.run("admin", "fees", "--reset")


def test_the_command_shows_sets_and_resets_and_is_recorded(cardclash):
    settings = {"fees": list(FEES), "set_by_operator": False}
    assert cardclash.json("admin", "fees") == settings
    shown = "Fees on offer, set by an operator: 50 2500\n"
    assert cardclash.text("admin", "fees", 2500, 50) == shown
    for wrong, cause in (
        (["100,500"], "has a comma"),
        (["10.000"], "could be 10 or 10000"),
        (["0"], "must be 1 to"),
        (["7", "7"], "7 is given twice"),
        (["7", "--reset"], "either"),
    ):
        assert cause in cardclash.refusal("admin", "fees", *wrong)
    assert cardclash.text("admin", "fees") == shown
    assert cardclash.json("admin", "fees", "--reset") == settings

    calls = [c for c in cardclash.json("audit", "calls")["calls"] if c["method"] == "SetFees"]
    assert [call["outcome"] for call in calls[:3]] == ["OK", "INVALID_REQUEST", "OK"]
    assert "2500" in json.dumps(calls[2]["request"])


async def test_a_change_holds_on_every_replica_at_once(crowd, cardclash):
    operator, players = operator_of(crowd), await crowd.guests(2)
    for fee in range(11, 17):
        await operator.SetFees(fees=[fee])
        for player in players:
            assert (await player.GetServerConfig()).fees == [fee]
            assert await outcome(player.JoinQueue(format=form(fee - 1))) == "INVALID_FEE"
            lobby = (await player.CreateLobby(format=form(fee))).lobby
            await player.CancelLobby(lobby_id=lobby.id)
    for player in players:
        await player.feed.next("fee_offer", lambda offer: offer.fees == [16])


async def test_at_a_withdrawn_fee_a_match_goes_on_and_all_that_waits_ends(crowd, cardclash, fee):
    playing = await crowd.quick_match(fee)
    queued, host, free_host, guest = await crowd.guests(4)
    join = {"format": form(fee), "request_id": "once"}
    ticket = (await queued.JoinQueue(**join)).ticket
    await host.CreateLobby(format=form(fee))
    friendly = (await free_host.CreateLobby(format=form(0))).lobby

    await operator_of(crowd).SetFees(fees=[7])

    dropped = await queued.feed.next("ticket", lambda t: t.state == TICKET_STATE_DROPPED)
    closed = await host.feed.next("lobby", lambda lobby: lobby.state == LOBBY_STATE_CLOSED)
    assert [reason_name(dropped.reason), reason_name(closed.reason)] == ["INVALID_FEE"] * 2
    assert (await queued.JoinQueue(**join)).ticket.id == ticket.id
    assert [await queued.balance(), await host.balance()] == [10_000] * 2
    await guest.JoinLobby(code=friendly.code, fee=0)
    await guest.new_match()
    await guest.Leave(match_id=guest.match_id)

    seats = await asyncio.gather(*(player.play_out() for player in playing))
    assert sum(seat.coins for seat in seats) == 2 * fee
    with refused("INVALID_FEE"):
        await playing[0].Rematch(match_id=playing[0].match_id, fee=fee)
    for player in await crowd.quick_match(7, players=[queued, host]):
        assert await player.balance() == 10_000 - 7
    await queued.Leave(match_id=queued.match_id)


async def test_the_top_up_follows_the_lowest_fee(crowd, cardclash):
    operator, player = operator_of(crowd), await crowd.guest(watch=False)
    await eventually(player.balance)
    await asyncio.to_thread(
        cardclash.run, "admin", "debit", player.id, 9950, "--reason", "test", "--key", player.id
    )
    await operator.SetFees(fees=[50, 1000])
    with refused("TOP_UP_NOT_DUE"):
        await player.ClaimTopUp()
    await operator.SetFees(fees=[51])
    assert (await player.ClaimTopUp()).balance == 550


async def test_the_fees_outlive_the_matchmakers(stack, crowd, cardclash):
    player = await crowd.guest(watch=False)
    await operator_of(crowd).SetFees(fees=[30, 20])
    assert (await player.GetServerConfig()).fees == [20, 30]
    with stack.held_down("matchmaker", 1), stack.held_down("matchmaker", 2):
        assert (await player.GetServerConfig()).fees == [20, 30]
    await asyncio.to_thread(stack.wait_until_ready)

    async def is_measured():
        return metric(stack, "cardclash_fee_coins", "matchmaker", bound="highest") == 30

    await eventually(is_measured)
    assert metric(stack, "cardclash_fees_set", "matchmaker") == 1
    assert (await operator_of(crowd).GetFees()).offer.fees == [20, 30]
