import pytest

from cardclash_engine.card_clash import CARD_CLASH as GAME
from cardclash_engine.card_clash.cards import DECK
from cardclash_engine.card_clash.model import Hidden, Mode, Pick
from cardclash_engine.game import MadeBy, Refusal, Result
from cardclash_engine.randomness import RandomStream
from tests.engine.card_clash.positions import KEY, clash, holding, level, play


def codes(cards):
    return " ".join(card.code if card else "-" for card in cards)


def blind(after=0):
    return level(after, Mode.BLIND)


def test_the_deck_starts_in_rank_order_with_the_jokers_last():
    assert len(DECK) == 54
    assert codes(DECK[:5]) == "2C 2D 2H 2S 3C"
    assert codes(DECK[-4:]) == "AH AS Joker Joker"


def test_cards_are_dealt_alternately_seat_0_first():
    assert [codes(hand) for hand in level().hands] == ["2C 2H 3C 3H", "2D 2S 3D 3S"]


def test_an_emptied_slot_is_refilled_seat_0_first():
    state = play(level(), Pick(1), Pick(3))
    assert [codes(hand) for hand in state.hands] == ["2C 4C 3C 3H", "2D 2S 3D 4D"]


def test_a_slot_stays_empty_once_the_deck_has_run_out():
    assert level(23).deck == ()
    assert codes(level(23).hands[0]) == "Joker 2H 3C 3H"
    assert codes(level(24).hands[0]) == "- 2H 3C 3H"
    assert GAME.check(level(24), 0, Pick(0)) is Refusal.NO_SUCH_CARD


CLASHES = {
    "the stronger card scores 10": ("9C", "8S", 10, 0),
    "suits have no effect": ("9C", "9S", 0, 0),
    "a Joker wins for 5": ("Joker", "AS", 5, 0),
    "two Jokers tie": ("Joker", "Joker", 0, 0),
    "a 2 upsets an Ace for 15": ("2C", "AS", 15, 0),
    "a 2 does not upset a Joker": ("2C", "Joker", 0, 5),
    "a 3 does not upset an Ace": ("3S", "AS", 0, 10),
    "a boosted 7 beats a 9": ("7C+", "9S", 10, 0),
    "a boosted 7 ties a 10": ("7C+", "10S", 0, 0),
    "a boosted King only ties an Ace": ("KC+", "AS", 0, 0),
    "a boosted Jack ties a boosted King": ("JC+", "KS+", 0, 0),
    "a Boost never beats a Joker": ("KC+", "Joker", 0, 5),
    "a boosted 2 is no upset": ("2C+", "AS", 0, 10),
    "a 2 does not upset a boosted King": ("2C", "KS+", 0, 10),
}


@pytest.mark.parametrize("rule", CLASHES)
def test_from_either_seat(rule):
    card, other, points, other_points = CLASHES[rule]
    assert clash(card, other).score == (points, other_points)
    assert clash(other, card).score == (other_points, points)


def test_only_a_2_that_beats_an_ace_is_marked_as_an_upset():
    assert clash("AS", "2C", level(4)).reveals[-1].upset
    assert not clash("AS", "2C+").reveals[-1].upset


def test_only_clashes_5_10_and_15_score_double():
    scores = {n: clash("9C", "8C", level(n - 1)).score[0] for n in range(1, 26)}
    assert scores == {n: 20 if n in (5, 10, 15) else 10 for n in range(1, 26)}


def test_a_jokers_win_and_an_upset_double_too():
    assert clash("Joker", "8C", level(4)).score == (10, 0)
    assert clash("2C", "AS", level(4)).score == (30, 0)


def test_a_third_boost_in_a_round_is_refused():
    state = clash("7C+", "8C", clash("7D+", "8D"))
    assert state.boosts == (0, 2)
    assert GAME.check(state, 0, Pick(1, boost=True)) is Refusal.NO_BOOSTS_LEFT


@pytest.mark.parametrize("after", [4, 9])
def test_a_round_starts_with_exactly_two_boosts(after):
    assert clash("7C", "7D", level(after)._replace(boosts=(0, 2))).boosts == (2, 2)


@pytest.mark.parametrize("card", ["AS", "Joker"])
def test_revealed_refuses_a_boost_on_an_ace_or_a_joker(card):
    state = holding(level(), card, "2C")
    assert GAME.check(state, 0, Pick(0, boost=True)) is Refusal.BOOST_NOT_OFFERED
    assert GAME.check(state._replace(boosts=(0, 0)), 0, Pick(0, True)) is Refusal.NO_BOOSTS_LEFT


@pytest.mark.parametrize("card", ["AS+", "Joker+"])
def test_blind_hands_back_a_boost_on_an_ace_or_a_joker(card):
    state = clash(card, "7C+", blind())
    assert state.boosts == (2, 1)
    assert [play.boosted for play in state.reveals[-1].plays] == [False, True]


def test_in_blind_a_2_still_upsets_an_ace_whose_boost_came_back():
    assert clash("AS+", "2C", blind()).score == (0, 15)


@pytest.mark.parametrize("slot", [-1, 4])
def test_there_are_only_slots_0_to_3(slot):
    assert GAME.check(level(), 0, Pick(slot)) is Refusal.NO_SUCH_CARD


def test_the_clock_plays_the_highlight_but_never_a_boost():
    move = GAME.clock_move(level(), 0, Pick(2, boost=True), KEY)
    assert move == (Pick(2), MadeBy.CLOCK_HIGHLIGHT)


def test_in_revealed_the_clock_plays_the_weakest_card_in_the_lowest_slot():
    state = holding(level(), "Joker AS AC Joker", "9S 4S 4C 5C")
    assert GAME.clock_move(state, 0, None, KEY) == (Pick(1), MadeBy.CLOCK_WEAKEST)
    assert GAME.clock_move(state, 1, None, KEY) == (Pick(1), MadeBy.CLOCK_WEAKEST)


def test_in_blind_the_clock_draws_among_the_filled_slots():
    state = blind(24)
    for key in (bytes([n]) * 32 for n in range(10)):
        slot = (1, 2, 3)[RandomStream(key, "timeout/25/1").below(3)]
        assert GAME.clock_move(state, 1, None, key) == (Pick(slot), MadeBy.CLOCK_RANDOM)


def test_no_lead_ends_the_match_before_clash_15():
    assert GAME.result(clash("9C", "8C", level(13)._replace(score=(150, 0)))) is None


def test_the_higher_score_after_clash_15_wins():
    state = clash("9C", "8C", level(14)._replace(score=(0, 25)))
    assert GAME.totals(state) == (20, 25)
    assert GAME.result(state) is Result.SIDE1
    assert GAME.check(state, 0, Pick(0)) is Refusal.MATCH_OVER


def test_the_first_to_score_in_sudden_death_wins():
    assert GAME.result(level(17)) is None
    assert GAME.result(clash("Joker", "AS", level(17))) is Result.SIDE0


def test_each_seat_has_one_boost_for_all_of_sudden_death():
    assert clash("7C", "7D", level(14)._replace(boosts=(0, 2))).boosts == (1, 1)
    assert clash("7C+", "10D", level(19)).boosts == (0, 1)


def test_still_level_after_clash_25_is_a_draw():
    assert GAME.result(level(24)) is None
    assert GAME.result(level(25)) is Result.DRAW


def test_revealed_shows_a_seat_its_own_hand():
    assert codes(GAME.view(level(), 1).hand) == "2D 2S 3D 3S"


def test_blind_shows_only_which_slots_are_filled():
    assert GAME.view(blind(24), 0).hand == (None, *[Hidden.FACE_DOWN] * 3)
