import asyncio
from collections import Counter

import pytest

from cardclash_proto.bus.v1.calls_pb2 import Caller
from cardclash_proto.v1 import common_pb2, errors_pb2, queue_pb2
from cardclash_runtime.ids import new_id
from tests.support.players import deal, form, outcome, play_turn, refused
from tests.support.services import adjust, bus_of, set_balance


def fees_paid(stack, player):
    query = "SELECT count(*) FROM wallet.ledger WHERE account = %s AND kind = 'fee'"
    return stack.sql(query, f"player:{player.id}")[0].count


async def test_twenty_joins_at_once_make_one_ticket_and_one_fee(crowd, stack, fee):
    player, other = await crowd.guests(2)
    devices = [player, crowd.device(player.session, gateway=2)]

    joins = (devices[n % 2].JoinQueue(format=form(fee)) for n in range(20))
    assert Counter(await asyncio.gather(*map(outcome, joins))) == {"OK": 1, "ALREADY_ACTIVE": 19}

    await other.JoinQueue(format=form(fee))
    await deal(player, other)
    assert {p.id for p in player.feed.match.players} == {player.id, other.id}
    assert fees_paid(stack, player) == 1


async def test_a_join_retried_after_its_match_buys_no_second_one(crowd, stack, fee):
    player, other = await crowd.guests(2)
    join = {"request_id": "mine", "format": form(fee)}
    tickets = await asyncio.gather(*(player.JoinQueue(**join) for _ in range(5)))
    assert len({answer.ticket.id for answer in tickets}) == 1
    await other.JoinQueue(**join)
    await deal(player, other)
    await other.Leave(match_id=other.match_id)
    await player.feed.settlement()

    again = (await player.JoinQueue(**join)).ticket

    assert (again.id, again.match_id) == (tickets[0].ticket.id, player.match_id)
    assert not (await player.watch()).snapshot.HasField("ticket")
    with refused("REQUEST_ID_REUSED"):
        await player.JoinQueue(request_id="mine", format=form(fee, "blind"))


async def test_cancel_racing_an_opponent_is_either_free_or_a_match(crowd, stack, fee):
    for lead_s in (0, 0, 0.002, 0.005, 0.01, 0.02, 0.04, 0.2):
        waiting, arriving = await crowd.guests(2)
        ticket = (await waiting.JoinQueue(format=form(fee))).ticket
        joined = asyncio.create_task(arriving.JoinQueue(format=form(fee)))
        await asyncio.sleep(lead_s)

        result = await outcome(waiting.CancelQueue(ticket_id=ticket.id))

        if result == "OK":
            await arriving.CancelQueue(ticket_id=(await joined).ticket.id)
            assert not waiting.match_id
        else:
            assert result == "ALREADY_MATCHED"
            await joined
            await deal(waiting, arriving)
        assert fees_paid(stack, waiting) == (result != "OK")


async def test_pools_are_by_mode_and_fee_and_the_oldest_goes_first(crowd, fee):
    blind, first, second, third, fourth, fifth = await crowd.guests(6)
    deck = (await first.ListDecks()).decks[0].id
    await blind.JoinQueue(format=form(fee, "blind"))
    for player in (first, second, third):
        await player.JoinQueue(format=form(fee, "2v2"), deck_id=deck)
    await fourth.JoinQueue(format=form(fee, "2v2"), deck_id=deck)
    await fifth.JoinQueue(format=form(fee, "2v2"), deck_id=deck)

    await deal(first, second, third, fourth)

    for waiting in (blind, fifth):
        assert (await waiting.watch()).snapshot.ticket.state == queue_pb2.TICKET_STATE_QUEUED


async def test_if_one_cannot_pay_the_other_returns_to_the_queue(crowd, stack, fee):
    broke, patient, later = await crowd.guests(3)
    await broke.JoinQueue(format=form(fee))
    await set_balance(stack, broke, fee - 1)
    await patient.JoinQueue(format=form(fee))

    dropped = await broke.feed.next("ticket", lambda t: t.state == queue_pb2.TICKET_STATE_DROPPED)

    assert dropped.reason == errors_pb2.ERROR_REASON_INSUFFICIENT_FUNDS
    await patient.feed.next("ticket", lambda t: t.revision == 3)
    assert [await broke.balance(), await patient.balance()] == [fee - 1, 10_000]
    await later.JoinQueue(format=form(fee))
    await deal(patient, later)


async def test_a_join_right_after_an_ending_waits_for_the_payout(crowd, stack, fee):
    winner, loser = await crowd.guests(2)
    await set_balance(stack, winner, fee)
    await crowd.quick_match(fee, players=[winner, loser])
    await play_turn(winner, loser)
    await loser.Leave(match_id=loser.match_id)

    ticket = (await winner.JoinQueue(format=form(fee))).ticket

    assert ticket.state == queue_pb2.TICKET_STATE_QUEUED


async def test_fifty_entries_racing_a_credit_lose_no_coin(crowd, stack, fee):
    player, other = await crowd.guests(2)
    await set_balance(stack, player, fee)
    await other.JoinQueue(format=form(fee))

    joins = [outcome(player.JoinQueue(format=form(fee))) for _ in range(50)]
    *results, _ = await asyncio.gather(*joins, adjust(stack, f"player:{player.id}", 7))

    assert Counter(results) == {"OK": 1, "ALREADY_ACTIVE": 49}
    await deal(player, other)
    assert await player.balance() == 7


async def test_a_ticket_dies_soon_after_its_players_last_stream(crowd, fee):
    player, other = await crowd.guests(2)
    join = {"request_id": "mine", "format": form(fee)}
    await player.JoinQueue(**join)
    await player.feed.close()

    while (
        ticket := (await player.JoinQueue(**join)).ticket
    ).state == queue_pb2.TICKET_STATE_QUEUED:
        await asyncio.sleep(0.2)

    assert ticket.state == queue_pb2.TICKET_STATE_DROPPED
    assert ticket.reason == errors_pb2.ERROR_REASON_NOT_CONNECTED
    assert (await other.JoinQueue(format=form(fee))).ticket.state == queue_pb2.TICKET_STATE_QUEUED


@pytest.mark.parametrize(
    ("reason", "request_fields"),
    [
        ("INVALID_FORMAT", {}),
        ("INVALID_FORMAT", {"format": {"game": 1, "mode": 77, "fee": 100}}),
        ("INVALID_FORMAT", {"format": {"game": 1, "mode": common_pb2.MODE_TWO_VS_TWO, "fee": 100}}),
        ("INVALID_FEE", {"format": form()}),
        ("INVALID_FEE", {"format": form(0)}),
        ("INVALID_FEE", {"format": form(99)}),
        ("INVALID_REQUEST", {"format": form(100), "request_id": "a\0b"}),
        ("INVALID_REQUEST", {"format": form(100), "request_id": "x" * 129}),
        ("NO_SUCH_DECK", {"format": form(100, "1v1")}),
        ("NO_SUCH_DECK", {"format": form(100, "1v1"), "deck_id": "0" * 8 + new_id()[8:]}),
    ],
)
async def test_a_bad_join_is_refused_and_leaves_the_player_free(crowd, reason, request_fields):
    player = await crowd.guest()
    with refused(reason):
        await player.JoinQueue(**request_fields)
    assert not (await player.watch()).snapshot.HasField("ticket")


@pytest.mark.usefixtures("one_day")
async def test_too_few_coins_are_refused_and_topped_up_once_a_day(crowd, stack):
    player = await crowd.guest()
    with refused("TOP_UP_NOT_DUE"):
        await player.ClaimTopUp()
    await set_balance(stack, player, 99)
    with refused("INSUFFICIENT_FUNDS"):
        await player.JoinQueue(format=form(100))

    claims = [await player.ClaimTopUp(request_id="once") for _ in range(2)]

    assert [(claim.coins, claim.balance) for claim in claims] == [(500, 599)] * 2
    await set_balance(stack, player, 0)
    with refused("TOP_UP_NOT_DUE"):
        await player.ClaimTopUp()
    next_day(stack, player)
    assert (await player.ClaimTopUp()).balance == 500


def next_day(stack, player):
    stack.admin_sql(
        "UPDATE wallet.accounts SET day = day - 1, top_up_from = top_up_from - 1 "
        "WHERE account = %s",
        f"player:{player.id}",
    )


@pytest.mark.usefixtures("one_day")
async def test_a_loss_limit_is_lowered_at_once_and_raised_the_next_day(crowd, stack, fee):
    player, other = await crowd.guests(2)
    await player.SetLossLimit(coins=fee)
    await crowd.quick_match(fee, players=[player, other])
    await play_turn(player, other)
    await player.Leave(match_id=player.match_id)
    await player.feed.settlement()

    limit = (await player.SetLossLimit(unlimited=True)).loss_limit

    assert (limit.today, limit.HasField("from_tomorrow"), limit.lost_today) == (fee, False, fee)
    with refused("LOSS_LIMIT_REACHED"):
        await player.JoinQueue(format=form(100))
    next_day(stack, player)
    assert not (await player.GetBalance()).loss_limit.HasField("today")
    await player.JoinQueue(format=form(fee))


async def test_the_second_early_exit_in_an_hour_starts_a_cooldown_that_doubles(crowd, stack, fee):
    leaver, other = await crowd.guests(2)

    async def leave_early():
        await crowd.quick_match(fee, players=[leaver, other])
        await leaver.Leave(match_id=leaver.match_id)
        await asyncio.gather(leaver.feed.ending(), other.feed.ending())

    await leave_early()
    for cooldown_ms in (60_000, 120_000):
        await leave_early()
        with refused("COOLDOWN") as wait:
            await leaver.JoinQueue(format=form(fee))
        assert cooldown_ms / 2 < wait.value.retry_after_ms <= cooldown_ms
        stack.admin_sql(
            "UPDATE matchmaker.early_exits SET cooldown_ends_at = now() WHERE player_id = %s",
            leaver.id,
        )


async def test_joins_that_share_a_batch_keep_their_order(crowd, stack, fee):
    players = [await crowd.guest(watch=False) for _ in range(6)]
    request = queue_pb2.JoinQueueRequest(format=form(fee))
    join = "matchmaker", request, queue_pb2.JoinQueueResponse
    with stack.held_down("matchmaker", 2):
        async with bus_of(stack, "gateway") as bus:
            calls = [bus.call(*join, Caller(player_id=player.id)) for player in players]
            answers = await asyncio.gather(*calls)
    await asyncio.to_thread(stack.wait_until_ready)

    places = [(answer.ticket.queued_at_ms, answer.ticket.id) for answer in answers]
    assert places == sorted(places)
