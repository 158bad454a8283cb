"""The check at the end passes every honest match, and catches each lie."""

from dataclasses import replace

import pytest

from cardclash.fairness import Evidence, check
from cardclash_cards import build_setup, shipped_set
from cardclash_engine.card_clash import model as card_clash
from cardclash_engine.card_clash.rules import legal_picks
from cardclash_engine.clash_cardz import model as clash_cardz
from cardclash_engine.table import commands, events
from cardclash_engine.table.decide import decide
from cardclash_engine.table.state import begin
from cardclash_log import chain, codec, views
from cardclash_log.games import BY_NAME
from cardclash_proto.v1.match_pb2 import Match
from tests.sdk.scripted import Dealer


def start_of(mode, seed):
    start = replace(Dealer().table.start, seed=bytes([seed]) * 32)
    if mode in ("revealed", "blind"):
        return replace(start, setup=card_clash.Setup(card_clash.Mode(mode)))
    seats = 2 if mode == "1v1" else 4
    cards = shipped_set()
    decks = [deck.counts for deck in cards.starter_decks[:seats]]
    setup = build_setup(cards, decks)
    occupants = tuple(events.Occupant(f"p{seat}") for seat in range(seats))
    return replace(start, game="clash-cardz", setup=setup, occupants=occupants)


def play(mode, seed=0):
    """Every full Match that seat 1 could have been sent, and the log."""
    start = start_of(mode, seed)
    table, game = begin(start), BY_NAME[start.game]
    log, shown = [codec.encode(game, start, 0)], []
    while not table.ending:
        for seat in range(len(table.seats)):
            if table.state is None:
                command = commands.Ready(seat, bytes([seat]))
            elif start.game == "card-clash":
                picks = legal_picks(table.game.view(table.state, seat))
                command = commands.Move(seat, table.turn, picks[(seed + table.turn) % len(picks)])
            else:
                command = commands.Move(seat, table.turn, clash_cardz.Flip())
            table, happened, _ = decide(table, command, 0)
            log += [codec.encode(game, event, 0) for event in happened]
        shown.append(Match())
        views.write_match(views.Logged(table, chain.head_of(log), 0), 1, shown[-1])
    return shown, log if start.game == "clash-cardz" else None


def checked(shown, log, **known):
    seen = Evidence(1, shown[0].fingerprint, entropy=b"\1", **known)
    for match in shown:
        seen.add(match.state)
    return check(seen, shown[-1].state.proof, log)


def problems(shown, log, **known):
    return "; ".join(checked(shown, log, **known).problems)


@pytest.mark.parametrize("mode", ["revealed", "blind", "1v1", "2v2"])
def test_an_honest_match_passes(mode):
    for seed in range(8):
        fairness = checked(*play(mode, seed))
        assert (fairness.problems, fairness.ok) == ((), True)


@pytest.mark.parametrize("mode", ["revealed", "1v1"])
def test_another_seed_is_caught(mode):
    shown, log = play(mode)
    shown[-1].state.proof.seed = b"\7" * 32
    assert "fingerprint" in problems(shown, log)


@pytest.mark.parametrize("mode", ["blind", "2v2"])
def test_entropy_that_is_listed_but_was_not_used_is_caught(mode):
    shown, log = play(mode)
    shown[-1].state.proof.entropy[0] = b"other"
    assert "the shuffle did not put there" in problems(shown, log)


def test_a_card_that_was_only_ever_in_the_hand_is_checked():
    shown, log = play("revealed")
    hand = shown[3].state.card_clash.hand
    hand[0], hand[1] = hand[1], hand[0]
    assert problems(shown, log) == "the hand shown in clash 4 is not the one that the shuffle dealt"


def test_a_clash_that_changes_after_a_reconnect_is_caught():
    shown, log = play("revealed")
    shown[-1].state.card_clash.clashes[0].points[0] += 10
    assert problems(shown, log) == "clash 1 was told in two ways"


def test_playing_another_slot_than_was_locked_in_is_caught():
    shown, log = play("blind")
    other = (shown[-1].state.card_clash.clashes[0].slots[1] + 1) % 4
    assert "not play the slot" in problems(shown, log, slots_locked={1: other})


def test_a_slot_that_does_not_exist_is_a_problem_and_no_crash():
    shown, log = play("blind")
    shown[-1].state.card_clash.clashes[0].slots[0] = 9
    assert "left empty" in problems(shown[-1:], log)


def test_another_matchs_log_is_caught():
    assert "the log is not the one" in problems(play("1v1")[0], play("1v1", seed=1)[1])


def test_a_deck_or_a_card_that_differs_from_the_log_is_caught():
    shown, log = play("1v1")
    view = shown[0].state.clash_cardz
    view.deck[0] = view.deck[-1]
    view.cards[0].damage += 1
    assert "the deck that was shuffled" in problems(shown, log)
    assert "is not as it was shown" in problems(shown, log)


def test_hp_that_the_rules_do_not_give_is_caught():
    shown, log = play("1v1")
    shown[-1].state.clash_cardz.turns[2].hp[0] += 1
    assert problems(shown[-1:], log) == "turn 3 left other hp than the rules give"
