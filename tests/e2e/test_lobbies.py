import asyncio

import pytest

from cardclash_proto.v1 import common_pb2, errors_pb2, friends_pb2, lobby_pb2
from tests.support.operator import operator_of
from tests.support.players import deal, eventually, form, outcome, play_turn, refused
from tests.support.services import set_balance


async def host_lobby(host, fee, mode="revealed", **fields):
    return (await host.CreateLobby(format=form(fee, mode), **fields)).lobby


async def befriend(one, other):
    await one.AddFriend(player_id=other.id)
    await other.AddFriend(player_id=one.id)


async def win_by_forfeit(winner, loser):
    await deal(winner, loser)
    await play_turn(winner, loser)
    await loser.Leave(match_id=loser.match_id)
    await asyncio.gather(winner.feed.ending(), loser.feed.ending())


async def is_free(player):
    snapshot = (await player.watch()).snapshot
    await player.feeds.pop().close()
    return not any(snapshot.HasField(part) for part in ("ticket", "lobby", "match"))


@pytest.mark.parametrize(("fee", "xp"), [(100, 30), (0, 0)])
async def test_friends_play_by_code_and_earn_xp_only_for_a_fee(crowd, fee, xp):
    host, guest = await crowd.guest("Ωμέγα"), await crowd.guest(gateway=2)
    lobby = await host_lobby(host, fee, "blind")

    preview = (await guest.PreviewLobby(code=lobby.link)).lobby
    assert (preview.members[0].name, preview.format) == ("Ωμέγα", form(fee, "blind"))
    assert await is_free(guest)
    await guest.JoinLobby(code=f" {lobby.code[:3].lower()} - {lobby.code[3:]}", fee=fee)
    await win_by_forfeit(guest, host)

    assert guest.feed.match.kind == common_pb2.MATCH_KIND_FRIENDS
    assert await guest.record() == (xp, 1, 0, 0)
    if fee:
        await guest.feed.settlement()
    assert [await guest.balance(), await host.balance()] == [10_000 + fee, 10_000 - fee]


async def test_a_bad_join_charges_nobody_and_leaves_nobody_busy(crowd, stack):
    host, guest, late = await crowd.guests(3)
    lobby = await host_lobby(host, 100)

    assert await outcome(guest.JoinLobby(code="000000", fee=100)) == "NO_SUCH_LOBBY"
    assert await outcome(host.JoinLobby(code=lobby.code, fee=100)) == "OWN_LOBBY"
    assert await outcome(guest.JoinLobby(code=lobby.code)) == "INVALID_FEE"
    assert await outcome(guest.JoinLobby(code=lobby.code, fee=0)) == "FEE_CHANGED"
    await set_balance(stack, host, 99)
    assert await outcome(guest.JoinLobby(code=lobby.code, fee=100)) == "OTHER_CANNOT_PAY"
    assert await outcome(late.JoinLobby(code=lobby.code, fee=100)) == "LOBBY_CLOSED"

    closed = await host.feed.next("lobby", lambda it: it.state == lobby_pb2.LOBBY_STATE_CLOSED)
    assert closed.reason == errors_pb2.ERROR_REASON_INSUFFICIENT_FUNDS
    assert [await is_free(p) for p in (host, guest, late)] == [True] * 3
    assert [await p.balance() for p in (host, guest, late)] == [99, 10_000, 10_000]


async def test_a_host_is_told_when_its_own_loss_limit_closes_its_lobby(crowd):
    host, guest = await crowd.guests(2)
    lobby = await host_lobby(host, 100)
    await host.SetLossLimit(coins=0)

    assert await outcome(guest.JoinLobby(code=lobby.code, fee=100)) == "OTHER_CANNOT_PAY"

    closed = await host.feed.next("lobby", lambda it: it.state == lobby_pb2.LOBBY_STATE_CLOSED)
    assert closed.reason == errors_pb2.ERROR_REASON_LOSS_LIMIT_REACHED


async def test_a_hosts_log_out_or_suspension_closes_its_lobby(crowd):
    leaving, suspended, guest = await crowd.guests(3)
    lobbies = [await host_lobby(host, 100) for host in (leaving, suspended)]

    await leaving.LogOut()
    await operator_of(crowd).SetSuspended(player_id=suspended.id, suspended=True, reason="abuse")

    for lobby in lobbies:
        assert await outcome(guest.JoinLobby(code=lobby.code, fee=100)) == "LOBBY_CLOSED"


async def test_a_guest_who_is_blocked_while_the_host_is_away_loses_its_seat(crowd):
    host, guest = await crowd.guest(watch=False), await crowd.guest()
    await guest.JoinLobby(code=(await host_lobby(host, 100)).code, fee=100)

    await host.Block(player_id=guest.id)

    await guest.feed.next("lobby", lambda it: [m.id for m in it.members] == [host.id])
    lobby = (await host.watch()).snapshot.lobby
    assert (lobby.state, len(lobby.members)) == (lobby_pb2.LOBBY_STATE_OPEN, 1)
    assert await is_free(guest)


async def test_a_lobby_expires(crowd, stack):
    host, guest = await crowd.guests(2)
    lobby = await host_lobby(host, 0)
    stack.admin_sql("UPDATE matchmaker.lobbies SET expires_at = now() WHERE id = %s", lobby.id)

    with refused("LOBBY_EXPIRED"):
        await guest.JoinLobby(code=lobby.code, fee=0)
    await host.feed.next("lobby", lambda it: it.state == lobby_pb2.LOBBY_STATE_EXPIRED)
    assert await is_free(host)


async def test_wrong_codes_are_throttled_and_right_ones_are_not(crowd):
    host, guesser = await crowd.guests(2)
    lobby = await host_lobby(host, 0)
    for _ in range(31):
        await guesser.PreviewLobby(code=lobby.code)

    guesses = [outcome(guesser.PreviewLobby(code=f"0{n:05}")) for n in range(40)]

    assert sorted(await asyncio.gather(*guesses)) == ["NO_SUCH_LOBBY"] * 30 + ["RATE_LIMITED"] * 10


async def test_a_lobby_waits_for_a_host_who_is_away(crowd):
    host, guest = await crowd.guest(watch=False), await crowd.guest()
    lobby = await host_lobby(host, 100)

    joined = (await guest.JoinLobby(code=lobby.code, fee=100)).lobby

    assert (joined.state, await guest.balance()) == (lobby_pb2.LOBBY_STATE_OPEN, 10_000)
    await host.watch()
    await deal(host, guest)


async def test_queueing_while_joining_a_lobby_gives_one_match_and_one_fee(crowd, fee):
    for _ in range(4):
        player, host, stranger = await crowd.guests(3)
        lobby = await host_lobby(host, fee)
        ticket = (await stranger.JoinQueue(format=form(fee))).ticket

        queued, joined = await asyncio.gather(
            outcome(player.JoinQueue(format=form(fee))),
            outcome(player.JoinLobby(code=lobby.code, fee=fee)),
        )

        assert sorted([queued, joined]) == ["ALREADY_ACTIVE", "OK"]
        await deal(player, stranger if queued == "OK" else host)
        assert await player.balance() == 10_000 - fee
        await outcome(stranger.CancelQueue(ticket_id=ticket.id))


async def test_two_guests_racing_the_hosts_cancel_give_one_match_or_none(crowd):
    for lead_s in (0, 0.005, 0.01, 0.02, 0.04, 0.3):
        host, *guests = await crowd.guests(3)
        lobby = await host_lobby(host, 100)
        joins = asyncio.gather(*(outcome(g.JoinLobby(code=lobby.code, fee=100)) for g in guests))
        await asyncio.sleep(lead_s)

        cancelled = await outcome(host.CancelLobby(lobby_id=lobby.id))

        results = await joins
        started = cancelled == "ALREADY_MATCHED"
        assert sorted(results) == ["LOBBY_CLOSED", "OK" if started else "LOBBY_CLOSED"], cancelled
        playing = await deal(host, guests[results.index("OK")]) if started else []
        for player in (host, *guests):
            assert await is_free(player) == (player not in playing)
            assert await player.balance() == (9_900 if player in playing else 10_000)


async def test_a_retried_create_or_join_is_the_same_lobby(crowd):
    host, guest = await crowd.guests(2)
    made = await asyncio.gather(*(host_lobby(host, 100, request_id="r") for _ in range(4)))
    assert len({lobby.id for lobby in made}) == 1
    join = {"request_id": "r", "code": made[0].code, "fee": 100}
    await asyncio.gather(*(guest.JoinLobby(**join) for _ in range(4)))
    await win_by_forfeit(host, guest)

    assert (await guest.JoinLobby(**join)).lobby.match_id == guest.match_id


async def test_only_a_friend_is_invited_and_it_can_decline(crowd):
    host, friend = await crowd.guests(2)
    await friend.Register(username=f"u{friend.id[-12:]}", password="correct horse")
    lobby = await host_lobby(host, 0)
    invite = {"lobby_id": lobby.id, "player_id": friend.id}
    await host.AddFriend(username=f"U{friend.id[-12:]}")
    asked = await friend.feed.next("friend")
    assert (asked.player.id, asked.relation) == (host.id, friends_pb2.RELATION_REQUEST_RECEIVED)
    with refused("NOT_FRIENDS"):
        await host.Invite(**invite)
    await friend.AddFriend(player_id=host.id)
    [listed] = (await host.ListFriends()).friends
    assert (listed.player, listed.relation) == (
        friend.session.profile.player,
        friends_pb2.RELATION_FRIEND,
    )

    await host.Invite(**invite)

    shown = (await friend.feed.next("invitation")).lobby
    assert (shown.code, shown.invited_ids) == (lobby.code, []), "only the host sees whom it asked"
    assert (await host.watch()).snapshot.lobby.invited_ids == [friend.id]
    assert len((await friend.watch()).snapshot.invitations) == 1
    await friend.DeclineInvitation(lobby_id=lobby.id)
    assert (await host.feed.next("invitation")).state == lobby_pb2.INVITATION_STATE_DECLINED
    assert not (await friend.watch()).snapshot.invitations


async def test_a_block_ends_the_friendship_and_all_contact(crowd):
    blocker, blocked = await crowd.guests(2)
    await befriend(blocker, blocked)
    await blocker.Block(player_id=blocked.id)
    theirs, ours = await host_lobby(blocked, 0), await host_lobby(blocker, 0)

    assert await outcome(blocked.Invite(lobby_id=theirs.id, player_id=blocker.id)) == "BLOCKED"
    assert await outcome(blocked.AddFriend(player_id=blocker.id)) == "BLOCKED"
    assert await outcome(blocked.PreviewLobby(code=ours.code)) == "BLOCKED"
    assert not (await blocked.ListFriends()).friends
    await blocker.Unblock(player_id=blocked.id)
    assert await outcome(blocked.AddFriend(player_id=blocker.id)) == "OK"


async def test_both_asking_for_a_rematch_at_once_get_one(crowd, fee):
    first, second = await crowd.quick_match(fee)
    played = first.match_id
    with refused("MATCH_LIVE"):
        await first.Rematch(match_id=played, fee=fee)
    await first.Leave(match_id=played)
    await asyncio.gather(first.feed.ending(), second.feed.ending())
    with refused("NO_SUCH_MATCH"):
        await (await crowd.guest()).Rematch(match_id=played, fee=fee)

    await asyncio.gather(*(p.Rematch(match_id=played, fee=fee) for p in (first, second)))

    await deal(first, second)
    assert played != first.match_id == second.match_id


async def test_a_declined_rematch_frees_whoever_offered_it(crowd, fee):
    first, second = await crowd.quick_match(fee)
    await first.Leave(match_id=first.match_id)
    await first.Rematch(match_id=first.match_id, fee=fee)

    offer = await second.feed.next("invitation")
    await second.DeclineInvitation(lobby_id=offer.lobby.id)

    assert offer.rematch_of == first.match_id
    assert await is_free(first)


@pytest.mark.usefixtures("one_day")
async def test_xp_between_two_friends_stops_at_the_daily_limit(crowd, stack):
    host, guest = await crowd.guests(2)

    async def play():
        await guest.JoinLobby(code=(await host_lobby(host, 100)).code, fee=100)
        await win_by_forfeit(host, guest)
        await eventually(lambda: is_free(host))

    await play()
    pair = min(host.id, guest.id)
    stack.admin_sql("UPDATE matchmaker.pair_xp SET xp = xp + 340 WHERE low_id = %s", pair)
    await play()
    await play()

    assert await host.record() == (60, 3, 0, 0)
