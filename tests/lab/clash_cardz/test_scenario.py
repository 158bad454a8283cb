import pytest

from cardclash_cards import shipped_set
from cardclash_cards.textfile import InputError
from cardclash_lab.scenario_file import run_scenario

SCENARIO = {"game": "clash-cardz", "seed": "00" * 32, "decks": [["bramble-boar"], ["glacier-ox"]]}
CARD = {"id": "a", "name": "a", "element": "red", "damage": 1, "heal": 0}


def test_without_cards_a_scenario_uses_the_shipped_set():
    assert run_scenario(SCENARIO)["hp"] == [2000, 2000 - shipped_set().cards["bramble-boar"].damage]


def test_an_empty_deck_ends_the_game_before_any_flip():
    outcome = run_scenario(SCENARIO | {"decks": [[], ["shorty"]]})
    assert outcome == {"turns": [], "hp": [2000, 2000], "result": "draw"}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"decks": [[]] * 3}, "decks: should have one for each of 2 or 4 seats, not 3"),
        ({"decks": [[], ["Shorty"]]}, 'decks[1][0]: no card has the id "Shorty"; did you mean'),
        ({"cards": [CARD, CARD]}, 'cards[1]: duplicate id "a"'),
        ({"cards": [CARD | {"effect": {"kind": "haunt"}}]}, "cards[0]: effect.turns is missing"),
        ({"entropy": [""] * 4}, "entropy: should have one string for each of 2 seats"),
    ],
)
def test_a_faulty_scenario_names_the_place_and_the_cause(change, message):
    with pytest.raises(InputError) as caught:
        run_scenario(SCENARIO | change)
    assert message in str(caught.value)
