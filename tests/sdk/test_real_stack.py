"""Every way to play, and broken connections, through the SDK against the real stack."""

import asyncio
import subprocess
import sys
import uuid
from contextlib import AsyncExitStack
from pathlib import Path

import pytest

import cardclash
from cardclash import BotLevel, Client, EndReason, Game, Mode, Outcome, TicketState
from cardclash_proto.v1 import friends_pb2
from tests.sdk.proxy import Proxy
from tests.support.stack import Stack

ROOT = Path(__file__).parents[2]
EXAMPLE = ROOT / "examples" / "play_a_match.py"
GRANT = 10_000
SETTINGS = {
    "reveal_pause_s": 0,
    "bot_pause_s": 0,
    "commit_linger_s": 0,
    "batch_interval_s": 0.01,
    "turn_s": 60,
    "ready_s": 60,
    "house_wait_s": 600,
}


@pytest.fixture(scope="module")
def stack():
    with Stack(SETTINGS, replicas={"gateway": 2}) as stack:
        yield stack
        stack.assert_books_balance()


@pytest.fixture
async def guest(stack):
    async with AsyncExitStack() as clients:

        async def make(addresses=None, **options):
            client = await clients.enter_async_context(Client(addresses or stack.grpc, **options))
            await client.account.sign_in_as_guest()
            return client

        yield make


async def play(match):
    async for turn in match.turns():
        if match.game is Game.CLASH_CARDZ:
            await turn.flip()
        else:
            slot = max(turn.hand)
            await turn.lock_in(slot, boost=turn.can_boost(slot))
    result = await match.result()
    assert result.fairness.ok
    return result


async def paired(clients, mode=Mode.REVEALED, **options):
    return await asyncio.gather(*(c.quick_match(mode, fee=100, **options) for c in clients))


async def first_clash(*matches):
    turns = [await anext(match.turns()) for match in matches]
    await asyncio.gather(*(turn.lock_in(0) for turn in turns))
    await asyncio.gather(*(turn.revealed() for turn in turns))


async def listed(items):
    return [item async for item in items]


@pytest.mark.parametrize("mode", Mode, ids=lambda mode: mode.name)
async def test_a_paid_match_is_played_checked_and_paid(stack, guest, mode):
    # Half of the seats are on the other gateway, and use Watch and unary commands.
    gateways = [stack.grpc, stack.process("gateway", 2).grpc]
    clients = [await guest(gateways[n % 2], unary=n % 2 == 1) for n in range(mode.seats)]
    deck_id = (await anext(clients[0].decks.list())).id if mode.game is Game.CLASH_CARDZ else ""
    matches = await paired(clients, mode, deck_id=deck_id)
    results = await asyncio.gather(*map(play, matches))
    assert sum(result.coins for result in results) == 100 * mode.seats
    for client, match, result in zip(clients, matches, results, strict=True):
        assert result.reason in (EndReason.WON, EndReason.DRAWN)
        assert (await match.settlement()).coins == result.coins
        assert await client.wallet.balance() == GRANT - 100 + result.coins
        assert (await client.history.progress()).xp == result.xp
        assert (await client.history.match(match.id)).state.proof == match.state.proof


async def test_practice_is_free_and_history_pages(guest):
    client = await guest()
    match = await client.practice(Mode.BLIND, level=BotLevel.STRONG)
    assert match.players[1 - match.seat].bot == "house/1"
    turn = await anext(match.turns())
    assert await turn.highlight(1)
    assert (await play(match)).xp == 0
    second = await client.practice(Mode.REVEALED)
    await second.leave()
    assert (await second.result()).reason is EndReason.LEFT_EARLY
    history = await listed(client.history.matches(page_size=1))
    assert [summary.id for summary in history] == [second.id, match.id]
    assert [entry.amount for entry in await listed(client.wallet.statement())] == [GRANT]


async def test_a_cancelled_ticket_gives_no_match(guest):
    client = await guest()
    ticket = await client.join_queue(Mode.BLIND, fee=500)
    with pytest.raises(cardclash.RefusedError, match="ALREADY_ACTIVE"):
        await client.practice(Mode.BLIND)
    assert await ticket.cancel()
    assert ticket.state is TicketState.CANCELLED
    with pytest.raises(cardclash.RefusedError, match="CANCELLED"):
        await ticket.match()


async def test_friends_invite_decline_play_and_play_again(guest):
    host, friend = await guest(), await guest()
    await host.friends.add(friend.player.id)
    assert (await friend.friends.add(host.player.id)).relation == friends_pb2.RELATION_FRIEND
    declined = await host.lobbies.create(Mode.BLIND, fee=0)
    await declined.invite(friend.player.id)
    await friend.lobbies.decline(await friend.lobbies.next_invitation())
    assert await declined.cancel()
    with pytest.raises(cardclash.RefusedError):
        await declined.match()

    lobby = await host.lobbies.create(Mode.REVEALED, fee=500)
    assert (await friend.lobbies.preview(lobby.link)).format.fee == 500
    await lobby.invite(friend.player.id)
    joined = await friend.lobbies.accept(await friend.lobbies.next_invitation())
    matches = await lobby.match(), await joined.match()
    await first_clash(*matches)
    await matches[1].leave()
    assert (await matches[0].result()).outcome is Outcome.WIN
    assert host.player.id in [p.player.id for p in await listed(host.history.leaderboard())]

    lobbies = [await client.lobbies.rematch(matches[0].id, fee=500) for client in (host, friend)]
    again = [await lobby.match() for lobby in lobbies]
    assert again[0].id == again[1].id != matches[0].id
    await again[0].leave()

    await host.friends.remove(friend.player.id)
    await host.friends.block(friend.player.id)
    assert [f.relation for f in await listed(host.friends.list())] == [friends_pb2.RELATION_BLOCKED]
    await host.friends.unblock(friend.player.id)
    assert await listed(host.friends.list()) == []


async def test_a_host_sets_the_teams_and_brings_a_saved_deck(guest):
    host, *others = [await guest() for _ in range(4)]
    starter = await anext(host.decks.list())
    names = {card.id: card.name async for card in host.decks.cards(page_size=25)}
    typed = "\n".join(f"{entry.copies}x {names[entry.card_id]}" for entry in starter.cards)
    saved = await host.decks.save("Mine", typed)
    copies = {entry.card_id: entry.copies for entry in starter.cards}
    assert await host.decks.save("Mine", copies) == saved
    renamed = await host.decks.save("Ours", copies, deck_id=saved.id, keep_others=True)
    assert (renamed.id, renamed.name) == (saved.id, "Ours")
    lobby = await host.lobbies.create(Mode.TWO_VS_TWO, fee=0, deck_id=saved.id)
    await host.decks.choose(saved.id)
    assert await host.decks.chosen_id() == saved.id
    seats = [await other.lobbies.join(lobby.code, fee=0, deck_id=starter.id) for other in others]
    assert await lobby.wait_for(lambda: len(lobby.info.members) == 4)
    await lobby.set_teams(others[1].player.id)
    matches = [await seat.match() for seat in (lobby, *seats)]
    assert matches[0].seat % 2 == matches[2].seat % 2
    await asyncio.gather(*map(play, matches))
    await host.decks.delete(saved.id)
    assert await host.decks.chosen_id() == ""
    assert all(deck.starter for deck in await listed(host.decks.list()))


async def test_a_guest_registers_resumes_logs_in_and_out(stack, guest):
    client, username = await guest(), uuid.uuid4().hex
    player_id = client.player.id
    assert (await client.account.register(username, "long enough")).player.id == player_id
    async with Client(stack.grpc) as other:
        await other.account.resume(client.account.session.refresh_token)
        assert (await other.account.profile()).username == username
        assert (await other.account.log_in(username, "long enough")).player.id == player_id
        refresh_token = other.account.session.refresh_token
        await other.account.log_out()
        with pytest.raises(cardclash.AuthenticationError, match="TOKEN_INVALID"):
            await other.account.resume(refresh_token)


async def test_the_wallets_refusals_are_typed(guest):
    client = await guest()
    assert (await client.wallet.set_loss_limit(50)).today == 50
    with pytest.raises(cardclash.RefusedError, match="LOSS_LIMIT_REACHED"):
        await client.join_queue(Mode.BLIND, fee=100)
    assert not (await client.wallet.set_loss_limit(None)).HasField("from_tomorrow")
    with pytest.raises(cardclash.RefusedError, match="TOP_UP_NOT_DUE"):
        await client.wallet.claim_top_up()
    with pytest.raises(cardclash.InvalidRequestError, match="INVALID_FEE"):
        await client.join_queue(Mode.BLIND, fee=7)


@pytest.mark.parametrize("unary", [False, True])
async def test_a_pick_whose_answer_was_lost_counts_once_on_the_next_gateway(stack, guest, unary):
    spare = stack.process("gateway", 2).grpc
    async with Proxy(stack.grpc) as proxy:
        client = await guest([proxy.address, spare], unary=unary)
        own, other = await paired([client, await guest()])
        turn = await anext(own.turns())
        proxy.losing_replies = proxy.refusing = True
        locking = asyncio.create_task(turn.lock_in(2))
        await other.wait_for(lambda: other.state.turn and other.state.seats[own.seat].acted)
        proxy.cut()
        assert await locking
        # A unary answer can overtake the stream, and a second `turns()` goes by the stream.
        await own.wait_for(lambda: own.state.seats[own.seat].acted)
        await asyncio.gather(play(own), play(other))
    assert client.address == spare
    assert own.clashes[0].slots[own.seat] == 2


async def test_a_match_that_ended_while_away_is_found_and_checked(stack, guest):
    async with Proxy(stack.grpc) as proxy:
        own, other = await paired([await guest(proxy.address), await guest()])
        await first_clash(own, other)
        proxy.refusing = True
        proxy.cut()
        await other.leave()
        await other.settlement()
        assert not own.ended
        proxy.refusing = False
        result = await own.result()
        assert (result.outcome, result.fairness.ok) == (Outcome.WIN, True)
        assert (await own.settlement()).balance == GRANT + 100


async def test_a_restarted_program_finds_its_match(stack, guest):
    first = await guest()
    own, other = await paired([first, await guest()])
    await first_clash(own, other)
    await first.close()
    async with Client(stack.grpc) as second:
        await second.account.resume(first.account.session.refresh_token)
        await second.connect()
        found = second.match
        assert (found.id, found.clashes) == (own.id, own.clashes)
        await other.leave()
        assert (await found.result()).fairness.problems == ()


def test_the_example_plays_a_match(stack):
    command = [sys.executable, EXAMPLE, stack.grpc]
    runs = [subprocess.Popen(command, stdout=subprocess.PIPE, text=True) for _ in range(2)]
    last_lines = sorted(run.communicate()[0].splitlines()[-1] for run in runs)
    assert [run.returncode for run in runs] == [0, 0]
    assert last_lines in (
        ["LOSS: you have 9900 coins", "WIN: you have 10100 coins"],
        ["DRAW: you have 10000 coins"] * 2,
    )


def test_the_readme_holds_the_example_and_it_fits_on_a_screen():
    assert f"```python\n{EXAMPLE.read_text()}```" in (ROOT / "README.md").read_text()
    assert len(EXAMPLE.read_text().splitlines()) <= 30
