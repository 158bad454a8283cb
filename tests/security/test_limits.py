"""Each limit refuses with its reason, says when to retry, and spares everybody else."""

import asyncio
import itertools

import pytest

from cardclash_proto.v1 import errors_pb2, play_pb2
from tests.faults.harness import FEE, during, until
from tests.support.operator import metric
from tests.support.players import METHODS, Refused, eventually, form, outcome, play_turn, refused

SETTINGS = {
    "trusted_proxies": "127.0.0.1",
    "sign_ups_per_hour": 3,
    "log_ins_per_minute": 1,
    "wrong_codes_per_hour": 1,
    "shared_replays_per_minute": 1,
    "calls_per_second": 10,
    "address_calls_per_second": 12,
    "max_message_bytes": 2048,
    "max_streams_per_player": 2,
    "max_streams": 8,
    "max_waiting_calls": 8,
    "max_queued_players": 3,
    "max_live_matches": 2,
    "max_friends": 1,
}
_hosts = itertools.count(1)


@pytest.fixture
def address():
    """The header by which a proxy would name a client that no other test uses."""
    return [("x-forwarded-for", f"203.0.113.{next(_hosts)}")]


@pytest.fixture(autouse=True)
async def no_streams_left(stack):
    await until(lambda: metric(stack, "cardclash_open_streams", "gateway") == 0)


async def first_refusal(call, reason):
    """Make the call again and again until it is refused for that reason."""

    async def attempt():
        results = await asyncio.gather(*(call() for _ in range(4)), return_exceptions=True)
        return [r for r in results if isinstance(r, Refused) and r.reason == reason]

    error = (await eventually(attempt))[0]
    assert error.retry_after_ms > 0
    return error


async def finish(players):
    await players[0].Leave(match_id=players[0].match_id)
    await players[0].feed.settlement()


async def test_an_address_gets_only_so_many_accounts(crowd, address):
    for _ in range(3):
        await crowd.guest(watch=False, headers=address)
    with refused("RATE_LIMITED") as caught:
        await crowd.guest(watch=False, headers=address)
    assert 0 < caught.value.retry_after_ms <= 20 * 60_000
    # What a client writes ahead of the proxy's entry changes nothing.
    disguise = [("x-forwarded-for", f"198.51.100.1, {address[0][1]}")]
    assert await outcome(crowd.guest(watch=False, headers=disguise)) == "RATE_LIMITED"
    await crowd.guest(watch=False, headers=[("x-forwarded-for", "198.51.100.1")])


async def test_links_to_replays_are_limited_by_address(crowd, address):
    here, code = crowd.device(headers=address), "0" * 32
    assert await outcome(here.GetSharedReplay(code=code)) == "NO_SUCH_MATCH"
    assert "shared replays" in str(
        await first_refusal(lambda: here.GetSharedReplay(code=code), "RATE_LIMITED")
    )
    elsewhere = crowd.device(headers=[("x-forwarded-for", "198.51.100.2")])
    assert await outcome(elsewhere.GetSharedReplay(code=code)) == "NO_SUCH_MATCH"


async def test_log_ins_are_limited_by_address_and_by_username(crowd, address):
    here, elsewhere = crowd.device(headers=address), crowd.device()
    assert await outcome(here.LogIn(username="ann", password="a guess")) == "WRONG_CREDENTIALS"
    assert await outcome(here.LogIn(username="bob", password="a guess")) == "RATE_LIMITED"
    assert await outcome(elsewhere.LogIn(username="ANN", password="a guess")) == "RATE_LIMITED"
    assert await outcome(elsewhere.LogIn(username="bob", password="a guess")) == "WRONG_CREDENTIALS"


async def test_wrong_codes_are_limited_by_address_across_accounts(crowd, address):
    outcomes = []
    for _ in range(11):
        device = crowd.device((await crowd.guest(watch=False)).session, headers=address)
        outcomes.append(await outcome(device.PreviewLobby(code="ABC234")))
    assert outcomes == ["NO_SUCH_LOBBY"] * 10 + ["RATE_LIMITED"]
    # Nobody is charged for a guess that was never tried.
    assert (
        await outcome(crowd.device(device.session).PreviewLobby(code="ABC234")) == "NO_SUCH_LOBBY"
    )


async def test_calls_are_limited_by_player_and_by_address(crowd, address):
    hasty, calm = await crowd.guests(2)
    await first_refusal(hasty.GetProfile, "RATE_LIMITED")
    # One at a time, or another call in flight could take the one that the refusal promises.
    with pytest.raises(Refused) as caught:
        while True:
            await hasty.GetProfile()
    error = caught.value
    assert (error.code.name, error.reason) == ("RESOURCE_EXHAUSTED", "RATE_LIMITED")
    await calm.GetProfile()
    await asyncio.sleep(error.retry_after_ms / 1000)
    await hasty.GetProfile()

    error = await first_refusal(crowd.device(headers=address).GetServerConfig, "RATE_LIMITED")
    assert "from this address" in error.message


@pytest.mark.parametrize("command", [b"", b"\xff"], ids=["empty", "unreadable"])
async def test_a_flood_on_attach_is_read_no_faster_than_the_limit(crowd, command):
    player = await crowd.guest(watch=False)
    feed = await player.watch(attach=True)

    class Raw:
        def SerializeToString(self):
            return command

    for _ in range(1000):
        await feed.call.write(Raw())

    def reasons():
        return [answer.error.reason for message in feed.messages for answer in message.answers]

    await feed.until(lambda: reasons().count(errors_pb2.ERROR_REASON_RATE_LIMITED) >= 10)
    # Each refusal is followed by a pause in which one more call is earned.
    assert reasons().count(errors_pb2.ERROR_REASON_INVALID_REQUEST) >= 50 + 5


async def test_an_oversized_message_is_refused(crowd):
    player = await crowd.guest(watch=False)
    with pytest.raises(Refused, match="RESOURCE_EXHAUSTED"):
        await player.send_bytes(METHODS["SaveDeck"], bytes(2049))
    feed = await player.watch(attach=True)
    await feed.call.write(play_pb2.AttachRequest(ready={"entropy": bytes(2049)}))
    assert (await feed.closed()).code.name == "RESOURCE_EXHAUSTED"
    await player.GetProfile()


async def test_streams_are_limited_by_player_and_in_all(crowd):
    players = await crowd.guests(7)
    await players[0].watch()
    with refused("UNAVAILABLE") as caught:
        await players[1].watch()
    assert caught.value.retry_after_ms > 0

    await players[6].feed.close()
    await until(lambda: metric(crowd.stack, "cardclash_open_streams", "gateway") == 7)
    assert await outcome(players[0].watch()) == "LIMIT_REACHED"
    await players[1].watch()


async def test_a_full_gateway_still_lets_a_player_back_into_its_match(crowd):
    player, other = await crowd.quick_match(FEE)
    await player.feed.close()
    await until(lambda: metric(crowd.stack, "cardclash_open_streams", "gateway") == 1)
    await crowd.guests(7)

    assert (await player.watch()).snapshot.match.id == other.match_id
    await other.Leave(match_id=other.match_id)
    await player.feed.settlement()


async def test_friends_and_blocks_are_limited(crowd):
    player, friend, other = await crowd.guests(3)
    await player.AddFriend(player_id=friend.id)
    assert await outcome(player.AddFriend(player_id=other.id)) == "LIMIT_REACHED"
    assert await outcome(player.Block(player_id=other.id)) == "LIMIT_REACHED"


async def test_commands_that_wait_for_a_stalled_worker_are_bounded(crowd, stack):
    players = await crowd.quick_match(FEE)
    highlight = {"match_id": players[0].match_id, "clash": 1, "slot": 0}
    async with during(stack.frozen("match")):
        calls = [asyncio.ensure_future(players[0].Highlight(**highlight)) for _ in range(9)]
        with pytest.raises(Refused, match="too many commands are waiting"):
            await next(asyncio.as_completed(calls))
    await asyncio.gather(*calls, return_exceptions=True)
    await play_turn(*players)
    await finish(players)


async def join_and_cancel(player):
    ticket = (await player.JoinQueue(format=form(2500))).ticket
    await player.CancelQueue(ticket_id=ticket.id)


async def is_accepted(player):
    return await outcome(join_and_cancel(player)) == "OK"


async def is_shed(player):
    try:
        await join_and_cancel(player)
    except Refused as error:
        return error.reason == "OVERLOADED" and error.retry_after_ms > 0
    return False


async def test_a_full_server_refuses_new_matches_and_finishes_the_running_ones(crowd):
    running, other = await crowd.quick_match(FEE), await crowd.quick_match(FEE)
    late = await crowd.guest()
    await eventually(lambda: is_shed(late))
    assert await outcome(late.CreateLobby(format=form(FEE))) == "OVERLOADED"
    assert await outcome(late.StartPractice(format=form(), level=1)) == "OVERLOADED"

    await asyncio.gather(*(player.play_out() for player in running))
    await eventually(lambda: is_accepted(late))
    await finish(other)


async def test_a_full_queue_refuses_more_players(crowd):
    *waiting, late = await crowd.guests(4)
    joins = [
        p.JoinQueue(format=form(fee)) for p, fee in zip(waiting, (100, 500, 10_000), strict=True)
    ]
    tickets = [joined.ticket for joined in await asyncio.gather(*joins)]
    await eventually(lambda: is_shed(late))

    for player, ticket in zip(waiting, tickets, strict=True):
        await player.CancelQueue(ticket_id=ticket.id)
    await eventually(lambda: is_accepted(late))
