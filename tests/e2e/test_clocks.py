"""Short clocks. Times are read from the log, so a slow machine can only make them late."""

import asyncio

from cardclash_engine.card_clash.cards import BY_CODE
from cardclash_engine.table import events
from cardclash_log import codec
from cardclash_proto.v1 import match_pb2
from tests.support.players import deal, form, outcome, refused

SETTINGS = {"ready_s": 1, "turn_s": 2, "reveal_pause_s": 1, "grace_s": 4, "heartbeat_s": 1}


async def logged(player, kind):
    log = await player.GetMatchLog(match_id=player.match_id)
    return [(at, event) for at, event in codec.decode_all(log.events) if isinstance(event, kind)]


async def first_reveal(*players):
    await asyncio.gather(*(outcome(player.move()) for player in players))
    await asyncio.gather(*(player.feed.turn(2) for player in players))


async def test_the_clock_plays_the_newest_highlight_or_else_the_weakest_card(crowd, fee):
    marker, idle = await crowd.quick_match(fee)
    await first_reveal(marker, idle)
    hand = [BY_CODE[card].rank for card in idle.feed.state.card_clash.hand]
    highlight = {"match_id": marker.match_id, "clash": 2}
    await marker.Highlight(**highlight, slot=3, order=20)
    await marker.Highlight(**highlight, slot=1, order=10)

    await marker.feed.turn(3)

    clash = marker.feed.state.card_clash.clashes[1]
    assert (clash.slots, clash.timed_out) == ([3, hand.index(min(hand))], [True, True])
    with refused("CLASH_CLOSED"):
        await idle.LockIn(match_id=idle.match_id, clash=2, slot=0)
    await idle.Leave(match_id=idle.match_id)
    reveals = await logged(idle, events.Revealed)
    assert reveals[1][0] - reveals[0][0] >= 3000
    moves = [e.made_by for _, e in await logged(idle, events.Moved) if e.turn == 2]
    assert moves == ["clock_highlight", "clock_weakest"]
    assert [(e.seat, e.turn) for _, e in await logged(idle, events.MoveRefusedLate)][-1] == (1, 2)
    assert any(not message.updates for message in idle.feed.messages), "no heartbeat"


async def test_a_seat_that_stays_away_forfeits(crowd, fee):
    gone, stayer = await crowd.quick_match(fee)
    await first_reveal(gone, stayer)
    await gone.feed.close()

    ending = await stayer.feed.ending()

    assert any(
        s.seats[0].disconnected and s.seats[0].forfeits_at_ms
        for s in stayer.feed.all("match_state")
    )
    assert (ending.reason, ending.seats[0].forfeited) == (match_pb2.END_REASON_DISCONNECTED, True)
    assert (await stayer.feed.settlement()).balance == 10_000 + fee
    assert (await gone.balance(), await gone.record()) == (10_000 - fee, (0, 0, 1, 0))
    went_ms = (await logged(gone, events.SeatDisconnected))[-1][0]
    assert (await logged(gone, events.MatchEnded))[0][0] - went_ms >= 4000


async def test_a_seat_that_returns_in_time_plays_on(crowd, fee):
    returner, stayer = await crowd.quick_match(fee)
    await first_reveal(returner, stayer)
    await returner.feed.close()
    forfeits_at_ms = await stayer.feed.until(lambda: stayer.feed.state.seats[0].forfeits_at_ms)

    feed = await returner.watch()

    assert (feed.snapshot.match.seat, len(feed.snapshot.match.state.card_clash.clashes)) == (0, 1)
    await feed.until(lambda: feed.messages[-1].server_time_ms > forfeits_at_ms + 500)
    assert feed.state.phase == match_pb2.PHASE_PLAYING
    await stayer.Leave(match_id=stayer.match_id)
    assert (await feed.settlement()).balance == 10_000 + fee


async def test_in_clash_cardz_the_clock_deals_and_flips_and_nobody_forfeits(crowd, fee):
    gone, stayer = await crowd.guests(2)
    deck = (await gone.ListDecks()).decks[0].id
    for player in (gone, stayer):
        await player.JoinQueue(format=form(fee, "1v1"), deck_id=deck)
    await gone.new_match()
    await gone.feed.close()
    await deal(stayer)

    await stayer.feed.turn(3)

    assert stayer.feed.state.phase == match_pb2.PHASE_PLAYING
    await stayer.Leave(match_id=stayer.match_id)
    assert (await stayer.feed.settlement()).coins == 0
