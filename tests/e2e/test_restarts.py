import asyncio

from cardclash_proto.v1 import lobby_pb2, match_pb2
from tests.support.players import eventually, form, play_turn

SETTINGS = {"lease_s": 3.5}


async def test_killing_the_match_service_voids_the_match_and_returns_the_fees(crowd, stack, fee):
    players = await crowd.quick_match(fee)
    await play_turn(*players)
    seated = [player.session.profile.player for player in players]

    await asyncio.to_thread(stack.restart, "match")

    for player in players:
        assert (await player.feed.ending()).reason == match_pb2.END_REASON_SERVER_RESTARTED
        assert list(player.feed.match.players) == seated
        assert (await player.feed.settlement()).balance == 10_000
        assert await player.record() == (0, 0, 0, 0)
    assert players[0].feed.updates[-1].HasField("settlement"), "it overtook the ending"
    assert len(players[0].feed.state.card_clash.clashes) == 1
    assert len(players[0].feed.state.proof.seed) == 32
    await crowd.quick_match(fee, players=players)


async def test_a_match_decided_before_a_restart_is_paid_after_it(crowd, stack, fee):
    players = await crowd.quick_match(fee)
    with stack.held_down("wallet"):
        seats = await asyncio.gather(*(player.play_out() for player in players))
        await asyncio.to_thread(stack.kill, "match")
    await asyncio.to_thread(stack.wait_until_ready)

    for player, seat in zip(players, seats, strict=True):
        assert (await player.feed.settlement()).balance == 10_000 - fee + seat.coins
    assert sorted(seat.coins for seat in seats) == [0, 2 * fee]


async def test_stopping_the_stack_refunds_live_matches_and_keeps_history(crowd, stack, fee):
    player, other = await crowd.quick_match(fee)
    await play_turn(player, other)

    await asyncio.to_thread(stack.stop)
    await asyncio.to_thread(stack.start)

    back = crowd.device(player.session)
    [summary] = (await back.ListMatches()).matches
    assert summary.ending.reason == match_pb2.END_REASON_SERVER_RESTARTED

    async def refunded():
        return await back.balance() == 10_000

    await eventually(refunded)
    await back.JoinQueue(format=form(fee))


async def test_a_log_out_that_the_matchmaker_missed_still_closes_the_lobby(crowd, stack):
    host, guest = await crowd.guest(watch=False), await crowd.guest()
    lobby = (await host.CreateLobby(format=form(0))).lobby
    await guest.JoinLobby(code=lobby.code, fee=0)

    with stack.held_down("matchmaker"):
        await host.LogOut()
    await asyncio.to_thread(stack.wait_until_ready)

    await guest.feed.next("lobby", lambda it: it.state == lobby_pb2.LOBBY_STATE_CLOSED)
