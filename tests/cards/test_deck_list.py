import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cardclash_cards import CardSet, Invalid, check_deck, format_deck, parse_deck, shipped_set
from cardclash_engine.clash_cardz.cards import Card, Element

SET = shipped_set()
OTHERS = dict.fromkeys(list(SET.cards)[1:10], 3)
REST = format_deck(OTHERS, SET)  # 27 cards on 9 lines, and no Shorty
DECK = {"shorty": 3, **OTHERS}
TEXT = "3 Shorty\n" + REST


def problems(text):
    with pytest.raises(Invalid) as caught:
        parse_deck(text, SET)
    return list(map(str, caught.value.problems))


@pytest.mark.parametrize(
    "line",
    [
        "3 Shorty",
        "3x shorty",
        "3 X SHORTY",
        "3×Shorty",
        "3xShorty",
        "x3 Shorty",
        "Shorty x3",
        "Shorty × 3",
        "Shorty (3)",
        "Shorty: 3",
        "Shorty 3x",
        "3\tShorty",
        '3,"Shorty",,',
        "Shorty;3",
        "3.0,Shorty",
        "```\n3 Shorty\n-----",
        "- 3 Shorty",
        "  3\u00a0 Shorty\u200b  # the best",
        "3 Shorty // the best",
        "2 Shorty\n\nshorty",
        "3 Shorty\n0 Snow Hare",
        "3 Shorty\nThe others:",
    ],
)
def test_each_way_to_type_three_shorties_reads_the_same(line):
    assert parse_deck(f"{line}\n{REST}", SET) == (None, DECK)
    assert parse_deck(f"{REST}{line}", SET) == (None, DECK)


@pytest.mark.parametrize("ending", ["\r\n", "\r"])
def test_a_mark_and_other_line_endings_change_nothing(ending):
    assert parse_deck("\ufeff" + TEXT.replace("\n", ending), SET) == (None, DECK)


@pytest.mark.parametrize("title", ["My deck", "Season 2", "2026 Champion", "Shorty", "Shorty Rush"])
def test_a_title_above_the_list_is_no_card(title):
    assert parse_deck(f"{title}\nsaved today\n\n{TEXT}", SET) == (title, DECK)


def test_a_single_card_on_the_first_line_is_no_title():
    assert parse_deck(f"Shorty\n2 Shorty\n{REST}", SET) == (None, DECK)


@pytest.mark.parametrize("text", ["Shorti\n2 Shorty\n" + REST, "3 Shorti\n" + TEXT])
def test_a_typo_on_the_first_line_is_no_title(text):
    assert problems(text)[0] == 'line 1: there is no card named "Shorti"; did you mean "Shorty"?'


def test_a_list_of_nothing_but_unknown_names_is_not_all_title():
    assert problems("Qqq\n" * 6)[0] == 'line 6: there is no card named "Qqq"'


def test_a_name_with_a_number_is_not_split():
    odd = [Card(name, name, Element.RED, 1) for name in ("7 Seas", "Unit 3", "Xeno")]
    card_set = CardSet(1, {**SET.cards, **{card.id: card for card in odd}})
    counts = parse_deck(f"{REST}7 Seas\nUnit 3\n1 Xeno", card_set).counts
    assert counts == OTHERS | {"7 Seas": 1, "Unit 3": 1, "Xeno": 1}


def test_all_problems_come_at_once_with_their_lines():
    assert problems(f"Title\n3 Shorty\n{REST}shorty\n2 Snow Hair\n-1 Sea Wall\n1 Qqq") == [
        "line 12: makes 4 copies of Shorty, and a deck may hold 3",
        'line 13: there is no card named "Snow Hair"; did you mean "Snow Hare"?',
        "line 14: the count of Sea Wall is negative (-1)",
        'line 15: there is no card named "Qqq"',
        "the deck has 34 cards and must have 30: remove 4",
    ]


def test_29_cards_are_one_too_few():
    assert problems("2 Shorty\n" + REST) == ["the deck has 29 cards and must have 30: add 1"]


@pytest.mark.parametrize("text", ["x" * 20_001, "1 Shorty\n" * 101])
def test_a_list_has_limits(text):
    [problem] = problems(text)
    assert "the limit of" in problem


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(st.lists(st.text(max_size=12) | st.sampled_from(["3 Shorty", "x", "9" * 5000]), max_size=3))
def test_any_text_is_a_legal_deck_or_a_list_of_problems(lines):
    try:
        counts = parse_deck("\n".join([*lines, REST]), SET).counts
    except Invalid as invalid:
        assert invalid.problems
    else:
        assert check_deck(counts, SET) == []
