"""Spectators on the real stack."""

import asyncio
import json
import signal
import struct
import urllib.request
from contextlib import AsyncExitStack

import pytest

from cardclash import AuthenticationError, CardClashError, Client, Retry
from cardclash_cards import shipped_set
from cardclash_engine.table.events import Kind
from cardclash_proto.v1.match_pb2 import END_REASON_LEFT
from cardclash_runtime.bus.subjects import PAIRED_FREE
from cardclash_runtime.ids import new_id, now_ms
from tests.e2e.conftest import PATIENT
from tests.match.hosting.test_model import pairing_of
from tests.support.matches import played
from tests.support.operator import operator_of
from tests.support.players import WAIT_S, Crowd, deal, eventually, outcome, play_turn, refused
from tests.support.services import bus_of
from tests.support.stack import Stack

SETTINGS = PATIENT | {
    "after_crash": "resume",
    "max_watched_per_player": 2,
    "unlimited_addresses": "127.0.0.1",
}
STARTER = shipped_set().starter_decks[0]
SPECTATE = "/cardclash.v1.SpectatorService/Spectate"


@pytest.fixture(scope="module")
def stack():
    with Stack(SETTINGS, replicas={"gateway": 2, "match": 2}) as stack:
        yield stack


@pytest.fixture
async def crowd(stack):
    async with Crowd(stack) as crowd:
        yield crowd


@pytest.fixture
async def fan(stack):
    """A new friend of each of these players, on the second gateway."""
    async with AsyncExitStack() as clients:

        async def make(*players):
            client = Client(stack.process("gateway", 2).grpc, retry=Retry(within_s=WAIT_S))
            await clients.enter_async_context(client)
            await client.account.sign_in_as_guest()
            for player in players:
                await client.friends.add(player.id)
                await player.AddFriend(player_id=client.player.id)
            return client

        yield make


async def new_match(crowd, mode="revealed"):
    players = [await crowd.guest(name) for name in ("Ana", "Bo")]
    return await crowd.quick_match(100, mode, players, deck_id=STARTER.id if mode == "1v1" else "")


async def until(watching, is_there):
    async with asyncio.timeout(WAIT_S):
        while not is_there(match := await anext(watching)):
            pass
    return match


async def begun(client, player):
    watching = client.spectating.watch(player.match_id)
    await until(watching, lambda match: match.id)
    return watching


async def why_it_ends(watching):
    with pytest.raises(CardClashError) as caught:
        await until(watching, lambda _: False)
    return caught.value


async def watchable(client):
    return {friend.watchable_match_id async for friend in client.friends.list()}


@pytest.mark.parametrize("mode", ["revealed", "1v1"])
async def test_a_friend_watches_a_match_to_its_result(crowd, fan, mode):
    ana, bo = await new_match(crowd, mode)
    cy = await fan(ana)
    assert await watchable(cy) == {ana.match_id}
    await play_turn(ana, bo)
    watching = await begun(cy, ana)
    await asyncio.gather(ana.play_out(), bo.play_out())
    seen = await until(watching, lambda match: match.state.HasField("ending"))
    assert await anext(watching, None) is None

    own = ana.feed.match
    assert (seen.players, seen.state.ending) == (own.players, own.state.ending)
    assert seen.state.card_clash.clashes == own.state.card_clash.clashes
    assert seen.state.clash_cardz.turns == own.state.clash_cardz.turns
    assert set(seen.state.card_clash.hand) <= {"?", ""}
    assert not (seen.fingerprint or seen.state.HasField("proof") or seen.state.clash_cardz.deck)

    async def is_off_the_list():
        return await watchable(cy) == {""}

    await eventually(is_off_the_list)


async def test_a_browser_watches_in_json_until_the_stream_ends(crowd, fan, stack):
    ana, bo = await new_match(crowd)
    cy, body = await fan(ana), json.dumps({"matchId": ana.match_id}).encode()
    headers = {
        "content-type": "application/connect+json",
        "authorization": f"Bearer {cy.account.session.access_token}",
    }
    framed = struct.pack(">BI", 0, len(body)) + body
    request = urllib.request.Request(stack.web.rstrip("/") + SPECTATE, framed, headers)
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def read_until(key):
        while True:
            is_last, size = struct.unpack(">BI", response.read(5))
            message = json.loads(response.read(size))
            if is_last or key in json.dumps(message):
                return message

    with await asyncio.to_thread(opener.open, request, timeout=WAIT_S) as response:
        first = await asyncio.to_thread(read_until, "players")
        assert first["match"]["id"] == ana.match_id
        assert int(first["serverTimeMs"]) > 0
        await play_turn(ana, bo)
        await bo.Leave(match_id=bo.match_id)
        assert "serverTimeMs" in await asyncio.to_thread(read_until, "END_REASON_LEFT")
        assert await asyncio.to_thread(read_until, "nothing more") == {}


async def test_who_is_refused_and_how(crowd, fan):
    ana, bo = await new_match(crowd)
    stranger, asking, friend = await fan(), await fan(), await fan(bo)
    await asking.friends.add(ana.id)
    assert await watchable(asking) == {""}
    for client, match_id, reason in (
        (stranger, ana.match_id, "NOT_WATCHABLE"),
        (asking, ana.match_id, "NOT_WATCHABLE"),
        (friend, new_id(), "NO_SUCH_MATCH"),
        (friend, "x", "INVALID_REQUEST"),
    ):
        assert (await why_it_ends(client.spectating.watch(match_id))).reason == reason
    held = [await begun(friend, ana) for _ in range(2)]
    assert (await why_it_ends(friend.spectating.watch(ana.match_id))).reason == "LIMIT_REACHED"
    for watching in held:
        await watching.aclose()
    with refused("INVALID_REQUEST"):
        await ana.SetSpectating()


async def test_a_block_a_log_out_a_suspension_and_the_setting_each_end_the_watching(crowd, fan):
    ana, bo = await new_match(crowd)
    blocked, dropped, leaving, suspended, last = fans = [await fan(ana) for _ in range(5)]
    *ending, going_on = [await begun(client, ana) for client in fans]
    await bo.Block(player_id=blocked.player.id)
    await ana.RemoveFriend(player_id=dropped.player.id)
    await crowd.device(leaving.account.session).LogOut()
    await operator_of(crowd).SetSuspended(
        player_id=suspended.player.id, suspended=True, reason="abuse"
    )
    errors = await asyncio.gather(*map(why_it_ends, ending))
    assert [error.reason for error in errors[:2]] == ["NOT_WATCHABLE"] * 2
    assert isinstance(errors[2], AuthenticationError)
    assert errors[3].reason in ("SUSPENDED", "TOKEN_INVALID")
    assert await watchable(blocked) == {""}

    await play_turn(ana, bo)
    await until(going_on, lambda match: match.state.turn == 2)
    assert (await bo.GetSpectating()).allowed
    await bo.SetSpectating(allowed=False)
    assert not (await bo.GetSpectating()).allowed
    assert (await why_it_ends(going_on)).message == errors[0].message
    assert await watchable(last) == {""}
    await bo.SetSpectating(allowed=True)
    await (await begun(last, ana)).aclose()


async def test_anybody_watches_a_tournament_match_whatever_its_players_have_set(crowd, fan, stack):
    ana, bo, stranger = await crowd.guest(), await crowd.guest(), await fan()
    await ana.SetSpectating(allowed=False)
    pairing = pairing_of(played("expired", kind=Kind.TOURNAMENT, fee=0, people=[ana.id, bo.id]))
    pairing.expires_at_ms, pairing.tournament_id = now_ms() + 600_000, new_id()
    async with bus_of(stack, "matchmaker") as bus:
        await bus.publish(PAIRED_FREE, pairing)
        await deal(ana, bo)
    watching = await begun(stranger, ana)
    await bo.Leave(match_id=bo.match_id)
    seen = await until(watching, lambda match: match.state.HasField("ending"))
    assert (seen.kind, seen.tournament_id) == (pairing.kind, ana.feed.match.tournament_id)


async def test_the_sdk_turns_spectating_off(fan):
    cy = await fan()
    assert await cy.spectating.is_allowed()
    await cy.spectating.allow(False)
    assert not await cy.spectating.is_allowed()


async def test_watching_outlasts_a_hand_over_and_a_gateway_that_misses_the_end(crowd, fan, stack):
    ana, bo = await new_match(crowd)
    watching = await begun(await fan(ana), ana)
    await play_turn(ana, bo)
    where = "SELECT DISTINCT worker_id FROM match.live WHERE match_id = %s"
    first = stack.admin_sql(where, ana.match_id)
    for replica in (1, 2):
        if stack.admin_sql(where, ana.match_id) == first:
            await asyncio.to_thread(stack.restart, "match", replica, signal.SIGTERM)

    async def has_moved(player):
        return await outcome(player.move()) == "OK"

    for player in (ana, bo):
        await eventually(lambda player=player: has_moved(player))
    await until(watching, lambda match: match.state.turn == 3)

    with stack.held_down("gateway", 2):
        await bo.Leave(match_id=bo.match_id)
    seen = await until(watching, lambda match: match.state.HasField("ending"))
    assert (seen.state.ending.reason, len(seen.state.card_clash.clashes)) == (END_REASON_LEFT, 2)
    assert seen.players == ana.feed.match.players
    assert not seen.state.HasField("proof")
