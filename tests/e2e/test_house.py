import asyncio

import pytest

from cardclash_engine.table.events import Moved
from cardclash_log import codec
from cardclash_proto.v1 import common_pb2, errors_pb2, match_pb2, queue_pb2
from tests.support.players import deal, form, outcome, refused
from tests.support.services import adjust

SETTINGS = {"house_wait_s": 0.5, "house_loss_per_player": 399}


def house_coins(stack):
    return int(stack.sql("SELECT sum(amount) FROM wallet.ledger WHERE account = 'house'")[0].sum)


async def test_the_house_takes_the_seat_and_pays_its_own_fee(crowd, stack, fee):
    player = await crowd.guest()
    before = house_coins(stack)
    ticket = (await player.JoinQueue(format=form(fee))).ticket
    await deal(player)

    match = player.feed.match
    assert match.players[1 - match.seat] == common_pb2.Player(name="The House", bot="house/1")
    assert match.started_at_ms - ticket.queued_at_ms >= 500
    assert house_coins(stack) == before - fee
    mine = await player.play_out()
    assert (await player.feed.settlement()).balance == 10_000 - fee + mine.coins
    assert house_coins(stack) == before + fee - mine.coins
    assert mine.xp == {0: 10, fee: 15, 2 * fee: 30}[mine.coins]
    with refused("NO_REMATCH"):
        await player.Rematch(match_id=match.id, fee=fee)


async def test_the_house_fills_the_empty_seats_of_a_2v2_match(crowd, stack, fee):
    players = await crowd.guests(2)
    deck = (await players[0].ListDecks()).decks[0].id
    before = house_coins(stack)
    await crowd.quick_match(fee, "2v2", players[:1], deck_id=deck)

    assert house_coins(stack) == before - 3 * fee
    mine = await players[0].play_out()
    await players[0].feed.settlement()
    assert house_coins(stack) == before + fee - mine.coins


async def test_cancel_racing_the_house_is_either_free_or_a_match(crowd, fee):
    async def race(wait_s, fee):
        player = await crowd.guest()
        ticket = (await player.JoinQueue(format=form(fee))).ticket
        await asyncio.sleep(wait_s)
        result = await outcome(player.CancelQueue(ticket_id=ticket.id))
        if result == "ALREADY_MATCHED":
            await deal(player)
        return player, result, fee

    races = await asyncio.gather(*(race(0.4 + n / 40, 350 + n) for n in range(20)))

    for player, result, fee in races:
        seen = result, bool(player.match_id), await player.balance()
        assert seen in [("OK", False, 10_000), ("ALREADY_MATCHED", True, 10_000 - fee)]


async def test_if_the_house_cannot_pay_the_player_is_told_and_waits_for_a_person(crowd, stack, fee):
    player, person = await crowd.guests(2)
    coins = house_coins(stack)
    await adjust(stack, "house", -coins)
    await player.JoinQueue(format=form(fee))

    told = await player.feed.next("ticket", lambda ticket: ticket.reason)

    assert told.reason == errors_pb2.ERROR_REASON_HOUSE_CANNOT_PAY
    assert told.state == queue_pb2.TICKET_STATE_QUEUED
    await person.JoinQueue(format=form(fee))
    await deal(player, person)
    await adjust(stack, "house", coins)


@pytest.mark.usefixtures("one_day")
async def test_the_house_stops_playing_whoever_has_won_its_daily_limit(crowd, stack):
    player = await crowd.guest()
    account = f"player:{player.id}"
    stack.admin_sql("UPDATE wallet.accounts SET won_from_house = 300 WHERE account = %s", account)

    await player.JoinQueue(format=form(100))

    told = await player.feed.next("ticket", lambda ticket: ticket.reason)
    assert told.reason == errors_pb2.ERROR_REASON_HOUSE_CANNOT_PAY


async def test_practice_is_free_off_the_record_and_needs_no_wallet(crowd, stack):
    with stack.held_down("wallet"):
        player = await crowd.guest()
        for level, policy in [
            (queue_pb2.BOT_LEVEL_EASY, "easy/1"),
            (queue_pb2.BOT_LEVEL_STRONG, "house/1"),
        ]:
            await player.StartPractice(format=form(), level=level)
            await deal(player)
            match = player.feed.match
            assert match.players[1 - match.seat] == common_pb2.Player(name="Blib Bot", bot=policy)
            await player.play_out()
        with refused("UNAVAILABLE") as paid:
            await player.JoinQueue(format=form(100))
        assert paid.value.retry_after_ms
    await asyncio.to_thread(stack.wait_until_ready)

    assert await player.record() == (0, 0, 0, 0)
    history = (await player.ListMatches()).matches
    assert [m.kind for m in history] == [common_pb2.MATCH_KIND_PRACTICE] * 2
    assert history[0].ending.reason in (match_pb2.END_REASON_WON, match_pb2.END_REASON_DRAWN)
    log = codec.decode_all((await player.GetMatchLog(match_id=history[0].id)).events)
    assert {e.made_by for _, e in log if isinstance(e, Moved)} == {"player", "bot"}
    # The welcome grant, which had to wait for the wallet.
    while await outcome(player.GetBalance()) == "UNAVAILABLE":
        await asyncio.sleep(0.1)
    assert await player.balance() == 10_000


@pytest.mark.usefixtures("one_day")
async def test_a_player_at_the_limit_does_not_keep_the_house_from_others(crowd, stack, fee):
    capped, other = await crowd.guests(2)
    account = f"player:{capped.id}"
    stack.admin_sql("UPDATE wallet.accounts SET won_from_house = 399 WHERE account = %s", account)
    join = {"format": form(fee, "2v2"), "deck_id": (await other.ListDecks()).decks[0].id}

    await asyncio.gather(capped.JoinQueue(**join), other.JoinQueue(**join))

    await deal(other)
    assert [bool(player.bot) for player in other.feed.match.players].count(True) == 3
