from collections import Counter

import pytest

from cardclash_cards import Invalid, build_setup, check_deck, shipped_set
from cardclash_cards.card_data import card_data, read_card
from cardclash_engine.clash_cardz.cards import Element, Kind
from cardclash_engine.clash_cardz.text import rules_text

SET = shipped_set()
CARDS = SET.cards.values()
DECK = dict(SET.starter_deck("Night Shift").counts)


def test_the_shipped_set_has_even_elements_and_every_effect_twice():
    assert len(CARDS) >= 60
    assert Counter(card.element for card in CARDS) == dict.fromkeys(Element, len(CARDS) / 3)
    effects = Counter(card.effect.kind for card in CARDS if card.effect)
    assert min(effects[kind] for kind in Kind) >= 2
    assert len(SET.starter_decks) >= 4


def test_shorty_and_the_cns_are_both_asked_for_by_other_cards():
    assert SET.cards["shorty"].meets("C.N.S")
    assert {"Shorty", "C.N.S"} <= {card.effect.condition for card in CARDS if card.effect}


def test_the_effects_that_are_published_with_a_condition_have_one():
    kinds = {
        "damage_boosting_3",
        "conversion_heal",
        "damage_reduction",
        "haunt",
        "disable",
        "revive",
    }
    assert all(card.effect.condition for card in CARDS if card.effect and card.effect.kind in kinds)


def test_the_house_has_no_element_to_prey_on():
    for deck in SET.house_decks:
        elements = Counter(SET.cards[card].element for card in Counter(deck.counts).elements())
        assert elements == dict.fromkeys(Element, 10)


def test_every_card_survives_as_data_and_its_text_has_its_figures():
    for card in CARDS:
        faults = []
        assert (read_card(card_data(card), faults), faults) == (card, [])
        for key, value in card_data(card).get("effect", {}).items():
            if key not in ("kind", "blocks") and value != 1:
                assert str(value).lower() in rules_text(card).lower()


def test_a_saved_deck_whose_card_has_left_the_set_says_so():
    deck = {"shortie" if card == "shorty" else card: copies for card, copies in DECK.items()}
    assert list(map(str, check_deck(deck, SET))) == [
        f'card "shortie": is not in version {SET.version} of the card set; did you mean "shorty"?'
    ]


@pytest.mark.parametrize("copies", [-1, 0, 4])
def test_counts_that_add_up_to_30_must_each_be_legal(copies):
    deck = DECK | {"shorty": copies}
    assert f'card "shorty": {copies} copies' in str(check_deck(deck, SET)[0])


def test_a_setup_holds_only_the_cards_in_play_and_the_houses_decks_only_for_a_bot():
    people = build_setup(SET, [DECK, DECK])
    assert ({card.id for card in people.cards}, people.bot_decks) == (set(DECK), ())
    with_bot = build_setup(SET, [DECK, None])
    assert [Counter(deck.cards) for deck in with_bot.bot_decks] == [
        d.counts for d in SET.house_decks
    ]
    assert {card.id for card in with_bot.cards} == set(DECK).union(
        *(d.counts for d in SET.house_decks)
    )


def test_the_order_in_which_a_deck_was_typed_does_not_reach_the_match():
    backwards = dict(reversed(DECK.items()))
    assert build_setup(SET, [backwards, DECK]) == build_setup(SET, [DECK, DECK])


def test_no_setup_is_built_from_an_illegal_deck():
    with pytest.raises(Invalid, match="seat 1: the deck has 3 cards"):
        build_setup(SET, [DECK, {"shorty": 3}])
