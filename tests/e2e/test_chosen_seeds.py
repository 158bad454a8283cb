"""Matches on a worker whose seeds the test chooses. The players send no entropy."""

import asyncio
import re

import pytest

from cardclash_proto.v1 import match_pb2
from tests.support.players import Refused, deal, form, play_turn
from tests.support.services import seeded_worker

SETTINGS = {}

# With this seed these slots, seat 0's first, leave the score level after clash 25. + is a Boost.
DRAWN_SEED = 588
DRAWN_PICKS = "23 20 31 23 01 20 13 00 12 22 22 01 30 21 01 03 11 10+ 32 02 12 3+2 02 01 33"
# These two decks share seat 0's hand and first refill, and the card in seat 1's slot 0.
TWIN_SEEDS = 98349, 195260


@pytest.fixture(scope="module")
def use_seed(stack):
    with seeded_worker(stack) as use_seed:
        yield use_seed


async def test_a_draw_after_sudden_death_returns_the_fees(use_seed, crowd, stack, fee):
    use_seed(DRAWN_SEED)
    players = await crowd.quick_match(fee)

    for clash, picks in enumerate(DRAWN_PICKS.split(), 1):
        assert players[0].feed.state.card_clash.sudden_death == (clash > 15)
        for player, (slot, boost) in zip(players, re.findall(r"(\d)(\+?)", picks), strict=True):
            await player.move(int(slot), bool(boost))
        await asyncio.gather(*(player.feed.turn(clash + 1) for player in players))

    assert players[0].feed.state.ending.reason == match_pb2.END_REASON_DRAWN
    assert list(players[0].feed.state.card_clash.hand).count("") == 2
    assert [(await player.feed.settlement()).balance for player in players] == [10_000] * 2
    assert [await player.record() for player in players] == [(15, 0, 0, 1)] * 2
    [result] = stack.sql("SELECT * FROM match.results WHERE match_id = %s", players[0].match_id)
    assert (result.ending, result.winners) == ("drawn", [])


async def all_that_seat_0_can_get(crowd, fee, mode, secret_pick):
    players = [await crowd.guest("Same") for _ in range(2)]
    await asyncio.gather(*(player.JoinQueue(format=form(fee, mode)) for player in players))
    for player in players:
        await player.new_match()
    await players[0].feed.until(
        lambda: not any(s.disconnected for s in players[0].feed.state.seats)
    )
    spy, other = await deal(*players)
    already = len(spy.feed.updates)
    await other.move(slot=0)
    await spy.feed.until(lambda: spy.feed.state.seats[1].acted)
    await play_turn(spy)
    await other.feed.turn(2)
    await other.Highlight(match_id=other.match_id, clash=2, slot=secret_pick["slot"])
    await other.move(**secret_pick)
    await spy.feed.until(lambda: spy.feed.state.seats[1].acted)

    got = [*spy.feed.updates[already:]]
    match_id = spy.match_id
    for call in [
        spy.GetMatch(match_id=match_id),
        spy.GetMatchLog(match_id=match_id),
        spy.GetSettlement(match_id=match_id),
        spy.ListMatches(),
        spy.GetProgress(),
        spy.GetBalance(),
        *(spy.Highlight(match_id=match_id, clash=c, slot=s) for c in (1, 2, 3) for s in range(5)),
    ]:
        try:
            got.append(await call)
        except Refused as error:
            got.append(f"{error} {error.retry_after_ms}")
    got.append((await spy.watch()).snapshot)
    await other.Leave(match_id=match_id)
    sizes = [part.ByteSize() for part in got if not isinstance(part, str)]
    text = re.sub(r"(\bid|_id|_at_ms|fingerprint): .*", r"\1", "\n".join(map(str, got)))
    return text, sizes, list(other.feed.state.card_clash.hand)


@pytest.mark.parametrize("mode", ["revealed", "blind"])
async def test_nothing_a_seat_receives_depends_on_what_is_hidden(use_seed, crowd, fee, mode):
    seen = []
    for seed, pick in zip(TWIN_SEEDS, [{"slot": 1}, {"slot": 3, "boost": True}], strict=True):
        use_seed(seed)
        seen.append(await all_that_seat_0_can_get(crowd, fee, mode, pick))

    (text, sizes, hidden_hand), (twin_text, twin_sizes, twin_hidden_hand) = seen
    assert (text, sizes) == (twin_text, twin_sizes)
    assert "clashes {" in text
    assert mode == "blind" or hidden_hand != twin_hidden_hand
