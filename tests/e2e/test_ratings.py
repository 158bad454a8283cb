"""Ratings as players and operators meet them."""

import asyncio
from contextlib import AsyncExitStack

import pytest

from cardclash import CardClashError, Client, Mode
from cardclash_runtime.ids import new_id
from tests.stack.commands import cardclash
from tests.support.players import eventually, form, outcome, play_turn, refused


async def beat(winner, loser, fee, mode=Mode.REVEALED):
    matches = await asyncio.gather(*(c.quick_match(mode, fee=fee) for c in (winner, loser)))
    turns = [await anext(match.turns()) for match in matches]
    await asyncio.gather(*(turn.lock_in(0) for turn in turns))
    await asyncio.gather(*(turn.revealed() for turn in turns))
    await matches[1].leave()
    await asyncio.gather(*(match.result() for match in matches))
    return matches[0].id


async def test_a_player_follows_its_rating_and_a_rebuild_gives_the_same(stack, fee):
    async with AsyncExitStack() as clients:
        ann, bob = [await clients.enter_async_context(Client(stack.grpc)) for _ in range(2)]
        for client in (ann, bob):
            await client.account.sign_in_as_guest()
        fresh = await ann.history.ratings()
        assert list(fresh) == [Mode.REVEALED, Mode.ONE_VS_ONE, Mode.TWO_VS_TWO]
        assert {(r.value, r.provisional, r.matches) for r in fresh.values()} == {(1500, True, 0)}

        first, blind = await beat(ann, bob, fee), await beat(ann, bob, fee, Mode.BLIND)
        last = await beat(bob, ann, fee)
        changes = [await ann.history.rating_change(match) for match in (last, blind, first)]
        assert changes[1] is None
        assert (changes[2].change, changes[2].rating.value) == (60, 1560)
        assert changes[0].rating.value == 1560 + changes[0].change < 1500

        listed = [m async for m in ann.history.matches()]
        assert [m.rating_change if m.HasField("rating_change") else None for m in listed] == changes
        graphed = [c async for c in ann.history.rating_changes(Mode.REVEALED, page_size=1)]
        assert graphed == [changes[0], changes[2]]
        [ann_id] = [p.id for n, p in enumerate(listed[0].players) if n == listed[0].seat]
        assert await bob.history.ratings(ann_id) == fresh | {Mode.REVEALED: changes[0].rating}
        with pytest.raises(CardClashError, match="MODE_REVEALED"):
            await anext(ann.history.rating_changes(Mode.BLIND))

    def everything():
        query = "SELECT * FROM match.{} WHERE player_id = ANY(%s::uuid[]) ORDER BY 1, 2"
        both = [player.id for player in listed[0].players]
        return [stack.admin_sql(query.format(t), both) for t in ("rating_changes", "ratings")]

    before = everything()
    assert list(map(len, before)) == [4, 2]
    stack.admin_sql("DELETE FROM match.rating_changes; DELETE FROM match.ratings")
    done = await asyncio.to_thread(cardclash, "admin", "rebuild", data_dir=stack.data_dir)
    assert done.returncode == 0, done.stderr
    assert everything() == before


async def test_a_change_is_its_players_alone_and_a_deleted_players_rating_is_hidden(crowd, fee):
    gone, stays = await crowd.quick_match(fee)
    match_id, stranger = gone.match_id, await crowd.guest(watch=False)
    with refused("MATCH_LIVE"):
        await gone.GetRatingChange(match_id=match_id)
    await play_turn(gone, stays)
    await gone.Leave(match_id=match_id)
    await gone.feed.settlement()

    async def is_rated():
        return not (await gone.GetRatingChange(match_id=match_id)).pending

    await eventually(is_rated)
    with refused("NO_SUCH_MATCH"):
        await stranger.GetRatingChange(match_id=match_id)
    assert (await stays.GetRatings(player_id=gone.id)).ratings[0].value == 1440

    async def is_deleted():
        return await outcome(gone.DeleteAccount()) == "OK"

    await eventually(is_deleted)
    for player_id in (gone.id, new_id()):
        with refused("NO_SUCH_PLAYER"):
            await stays.GetRatings(player_id=player_id)
    assert (await stays.GetRatings()).ratings[0].value == 1560


async def test_the_best_and_the_worst_of_four_are_teammates(stack, crowd, fee):
    worst, best, middling, last = players = await crowd.guests(4)
    deck_id = (await last.ListDecks()).decks[0].id

    async def is_queued_with(player, value):
        """A busy machine may let a look-up time out. Then it joins afresh."""
        ticket = (await player.JoinQueue(format=form(fee, "2v2"), deck_id=deck_id)).ticket
        for _ in range(20):
            query = "SELECT rating FROM matchmaker.tickets WHERE id = %s"
            if stack.admin_sql(query, ticket.id)[0][0] == value:
                return True
            await asyncio.sleep(0.1)
        await player.CancelQueue(ticket_id=ticket.id)
        return False

    for player, value in ((worst, 1000), (best, 2000)):
        stack.admin_sql(
            "INSERT INTO match.rating_changes VALUES (0, %s, %s, 0, %s, 1, %s, 0, 1, 4, false)",
            *(player.id, new_id(), value * 10**6, value),
        )
    for player, value in ((worst, 1000), (middling, 1500), (best, 2000)):
        await eventually(lambda p=player, v=value: is_queued_with(p, v))
    await last.JoinQueue(format=form(fee, "2v2"), deck_id=deck_id)
    for player in players:
        await player.new_match()
    assert worst.feed.match.seat ^ 2 == best.feed.match.seat
