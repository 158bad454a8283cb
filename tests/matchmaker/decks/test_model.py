from cardclash_cards.set_file import load_card_set
from cardclash_matchmaker.decks import model


def test_at_the_limit_a_deck_can_be_replaced_but_not_added():
    assert model.limit_refusal("new", {"one"}, max_decks=2) is None
    assert model.limit_refusal("one", {"one", "two"}, max_decks=2) is None
    assert model.limit_refusal("new", {"one", "two"}, max_decks=2).reason == "LIMIT_REACHED"


def test_a_deck_must_be_legal_in_the_current_set():
    cards = load_card_set(None)
    starter = cards.starter_decks[0].counts
    assert model.cards_refusal(starter, cards) is None
    assert model.cards_refusal({**starter, "withdrawn": 1}, cards).reason == "INVALID_DECK"
