"""Whole matches at a table, through the log and into the API's messages."""

import pytest
from hypothesis import given, settings

from cardclash_cards import build_setup, shipped_set
from cardclash_engine.clash_cardz import CLASH_CARDZ as GAME
from cardclash_engine.clash_cardz import rules
from cardclash_engine.clash_cardz.model import Flip
from cardclash_engine.game import MadeBy, Result
from cardclash_engine.table import events as ev
from cardclash_engine.table.clock import due_ms
from cardclash_engine.table.commands import Connect, Move, Ready, Tick
from cardclash_engine.table.decide import decide
from cardclash_engine.table.state import begin
from cardclash_log.codec import UnreadableEventError, decode, encode
from cardclash_log.games.clash_cardz import CLASH_CARDZ_MESSAGES as MESSAGES
from cardclash_log.games.clash_cardz import read_card
from cardclash_log.views import Logged, read_log, write_state
from cardclash_proto.v1 import match_pb2
from tests.engine.clash_cardz.games import keys, setups

FEE = 100
DECKS = [deck.counts for deck in shipped_set().starter_decks]


def started(setup, seed=bytes(32)):
    occupants = tuple(
        ev.Occupant(f"p{seat}") if deck else ev.Occupant(bot=GAME.strong_bot)
        for seat, deck in enumerate(setup.decks)
    )
    clocks = ev.Clocks(5000, 5000, reveal_pause_ms=0, grace_ms=30_000, bot_pause_ms=0)
    return ev.MatchStarted(
        "m", GAME.name, 1, setup, ev.Kind.QUICK, occupants, FEE, True, seed, clocks, 0
    )


def host(start, absent=()):
    """Each table in turn, and the log. Absent seats never connect."""
    tables, log, now = [begin(start)], [(0, start)], 0
    present = [n for n, who in enumerate(start.occupants) if not who.bot and n not in absent]

    def send(command):
        table, events, refusal = decide(tables[-1], command, now)
        assert refusal is None
        tables.append(table)
        log.extend((now, event) for event in events)

    for seat in present:
        send(Connect(seat))
    while not tables[-1].ending:
        turn = tables[-1].turn
        for seat in present:
            send(Move(seat, turn, Flip()) if turn else Ready(seat, bytes([seat])))
        if tables[-1].turn == turn:
            now = due_ms(tables[-1])
            send(Tick())
    return tables, log


def shown(table, seat, turns_known=0):
    out = match_pb2.MatchState()
    write_state(Logged(table, b"", 0), seat, out, turns_known=turns_known)
    return out.clash_cardz


@settings(max_examples=50, derandomize=True, deadline=None, database=None)
@given(setups(), keys)
def test_every_event_survives_the_log_and_rebuilds_the_table(setup, seed):
    tables, log = host(started(setup, seed))
    stored = [encode(MESSAGES, event, at_ms) for at_ms, event in log]
    assert [decode(event) for event in stored] == log
    assert read_log(stored).table == tables[-1]


@pytest.mark.parametrize(
    "decks", [DECKS[:2], [DECKS[0], None], DECKS[:4], [None, DECKS[1], DECKS[2], None]]
)
def test_a_match_ends_as_the_rules_say_and_the_winning_side_splits_the_pot(decks):
    setup = build_setup(shipped_set(), decks)
    table = host(started(setup))[0][-1]
    end = rules.play_out(rules.begin(setup, rules.deal(setup, table.key)), table.key)
    assert table.state == end
    side = [Result.SIDE0, Result.SIDE1].index(rules.result(end))
    coins = [seat.coins for seat in table.ending.seats]
    assert coins == [2 * FEE if seat % 2 == side else 0 for seat in range(len(decks))]


def test_the_clock_flips_for_an_absent_seat_which_does_not_forfeit():
    tables, log = host(started(build_setup(shipped_set(), DECKS[:2])), absent=[1])
    assert {e.made_by for _, e in log if isinstance(e, ev.Moved) and e.seat == 1} == {MadeBy.CLOCK}
    assert tables[-1].ending.reason is ev.EndReason.WON


def test_updates_add_up_to_the_snapshot_and_define_each_card_no_sooner_than_it_shows():
    card_set = shipped_set()
    tables, _ = host(started(build_setup(card_set, [DECKS[0], None, DECKS[2], DECKS[3]])))
    turns, cards, face_up = [], {}, set(DECKS[0])
    for table in (table for table in tables if table.state):
        update = shown(table, 0, turns_known=len(turns))
        turns += update.turns
        cards |= {card.id: card for card in update.cards}
        face_up |= {card for pile in update.piles for card in pile.discarded}
        face_up |= {card for turn in update.turns for card in turn.flipped}
        assert set(cards) == face_up
    snapshot = shown(tables[-1], 0)
    assert list(snapshot.turns) == turns
    assert [turn.number for turn in turns] == list(range(1, len(turns) + 1))
    assert tuple(snapshot.hp) == tuple(turns[-1].hp) == tables[-1].state.hp
    assert {card.id: card for card in snapshot.cards} == cards
    assert all(read_card(card) == card_set.cards[card.id] for card in snapshot.cards)
    assert cards["shorty"].rules_text.startswith("Damage Boosting III (with C.N.S)")


@pytest.mark.parametrize(
    "spoil",
    [
        lambda setup: setup._replace(bot_decks=()),
        lambda setup: setup._replace(decks=setup.decks[:1]),
        lambda setup: setup._replace(cards=setup.cards * 2),
    ],
)
def test_a_stored_setup_that_cannot_be_played_is_unreadable(spoil):
    setup = spoil(build_setup(shipped_set(), [DECKS[0], None]))
    with pytest.raises(UnreadableEventError):
        decode(encode(MESSAGES, started(setup), 0))
