"""Every money event, delivered again."""

import pytest

from cardclash_proto.bus.v1 import calls_pb2, events_pb2
from cardclash_proto.v1 import match_pb2
from cardclash_runtime.bus import subjects
from cardclash_runtime.errors import ApiError
from cardclash_runtime.ids import new_id
from tests.support.players import eventually, play_turn
from tests.support.services import adjust, bus_of

SETTINGS = {}


async def publish(stack, service, subject, event):
    """Returns once every consumer has handled it."""
    async with bus_of(stack, service) as bus:
        await bus.client.jetstream().publish(subject, event.SerializeToString())
    for consumer, consumed in subjects.CONSUMES.items():
        if subject in consumed:
            await caught_up(stack, consumer, subject)


async def caught_up(stack, service, subject):
    async with bus_of(stack, service) as bus:

        async def idle():
            name = subjects.consumer(service, subject)
            info = await bus.client.jsm().consumer_info(subjects.STREAM, name)
            return info.num_pending + info.num_ack_pending == 0

        await eventually(idle)


async def played(crowd, stack, fee, players, reveals):
    """A match that the second player leaves, with its Pairing and MatchEnded."""
    await crowd.quick_match(fee, players=players)
    match_id = players[0].match_id
    [(pairing,)] = stack.admin_sql(
        "SELECT pairing FROM wallet.open_pots WHERE match_id = %s", match_id
    )
    for _ in range(reveals):
        await play_turn(*players)
    await players[1].Leave(match_id=match_id)
    for player in players:
        await player.feed.settlement()
    [(ended,)] = stack.admin_sql(
        "SELECT announcement FROM match.endings WHERE match_id = %s", match_id
    )
    return events_pb2.Pairing.FromString(pairing), events_pb2.MatchEnded.FromString(ended)


async def test_each_transfer_delivered_twice_is_in_the_statement_once(crowd, stack, fee):
    player, other = await crowd.guests(2)
    for reveals in (0, 1):
        pairing, ended = await played(crowd, stack, fee, [player, other], reveals)
        await publish(stack, "matchmaker", subjects.PAIRED, pairing)
        await publish(stack, "wallet", subjects.POT_OPENED, pairing)
        await publish(stack, "match", subjects.MATCH_ENDED, ended)
    async with bus_of(stack, "gateway") as bus:
        await bus.call(
            "wallet", calls_pb2.OpenAccounts(welcome={player.id: True}), calls_pb2.Nothing
        )
    answers = [await adjust(stack, f"player:{player.id}", -5, key=player.id) for _ in range(2)]

    entries = (await player.GetStatement()).entries

    assert [entry.amount for entry in entries] == [-5, 2 * fee, -fee, fee, -fee, 10_000]
    assert entries[0].balance == answers[1].balance == 10_000 + fee - 5
    assert answers[0] == answers[1]
    assert len((await player.ListMatches()).matches) == 2
    with pytest.raises(ApiError, match="another adjustment"):
        await adjust(stack, f"player:{player.id}", -6, key=player.id)


async def test_a_second_ending_with_another_payee_is_set_aside_and_not_paid(crowd, stack, fee):
    winner, loser = await crowd.guests(2)
    _, ended = await played(crowd, stack, fee, [winner, loser], reveals=1)
    ended.payouts[0].account = f"player:{loser.id}"
    for seat in ended.summary.ending.seats:
        seat.coins = 2 * fee - seat.coins

    await publish(stack, "match", subjects.MATCH_ENDED, ended)

    assert [await winner.balance(), await loser.balance()] == [10_000 + fee, 10_000 - fee]
    async with bus_of(stack, "gateway") as bus:
        listed = await bus.call("wallet", calls_pb2.ListSetAside(), calls_pb2.SetAsideList)
    assert [(e.match_id, "another ending" in e.error) for e in listed.events] == [
        (winner.match_id, True)
    ]


async def test_a_stale_pairing_is_refunded_even_if_its_bot_is_unknown(crowd, stack, fee):
    player, other = await crowd.guests(2)
    pairing, _ = await played(crowd, stack, fee, [player, other], reveals=0)
    pairing.match_id, pairing.expires_at_ms = new_id(), 1
    for seat in pairing.players:
        if seat.id == other.id:
            seat.id, seat.bot = "", "house/999"

    await publish(stack, "matchmaker", subjects.PAIRED, pairing)

    await player.feed.until(lambda: player.match_id == pairing.match_id)
    assert (await player.feed.ending()).reason == match_pb2.END_REASON_EXPIRED
    assert (await player.feed.settlement()).balance == 10_000
