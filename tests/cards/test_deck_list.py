import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cardclash_cards import (
    CardSet,
    Invalid,
    check_deck,
    format_deck,
    load_deck,
    parse_deck,
    shipped_set,
)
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
        "3,Shorty,Green",
        "3 Shorty Green",
        "3 Shorty (CCZ) 11",
        "3 Shorty (CCZ) 2",
        "3x Shorty [CCZ] 2 *F*",
        "Green;Shorty;3",
        "Shorty\tGreen\t190\t0\t3",
        "shorty,Shorty,3,C.N.S,For 2 turns it hits harder",
        "112,Shorty,3",
        "| 3 | Shorty | Green |",
        "3 **Shorty**",
        "3 copies of Shorty",
        "Shorty - 3",
        "3 – Shorty",
        "Shorty ..... 3",
        "3. Shorty",
        "```csv\nsep=;\n3;Shorty",
        "3 \x1b[32mShorty\x1b[0m",
        "1. 2x Shorty\n2. Shorty",
        "3 Shorty\n3,Night Nurse,Sideboard\nSB: 2 Snow Hare",
    ],
)
def test_each_way_to_type_three_shorties_reads_the_same(line):
    assert parse_deck(f"{line}\n{REST}", SET) == (None, DECK)
    assert parse_deck(f"{REST}{line}", SET) == (None, DECK)


@pytest.mark.parametrize("ending", ["\r\n", "\r"])
def test_a_mark_and_other_line_endings_change_nothing(ending):
    assert parse_deck("\ufeff" + TEXT.replace("\n", ending), SET) == (None, DECK)


@pytest.mark.parametrize(
    "title",
    ["My deck", "Season 2", "2026 Champion", "Shorty", "Shorty Rush", "Shorty, again", "1) Red"],
)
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


@pytest.mark.parametrize(
    "heading",
    [
        "Sideboard:",
        "SIDEBOARD",
        "Side deck (3)",
        "// Sideboard",
        "## Sideboard: 3 cards",
        "[Maybeboard]",
        "My sideboard against red",
        "Sideboard: 1 Snow Hare",
    ],
)
def test_a_sideboard_is_never_in_the_deck_nor_a_reason_to_refuse_it(heading):
    assert problems(f"{REST}{heading}\n3 Snow Hare") == [
        "the deck has 27 cards and must have 30: add 3"
    ]
    assert parse_deck(f"{TEXT}{heading}\nRed:\n9 Shorty\n" + "3 Qqq\n" * 101, SET) == (None, DECK)
    assert parse_deck(f"{heading}\n3 Snow Hare\n// Main deck\n{TEXT}", SET) == (None, DECK)


def test_a_title_or_a_comment_that_mentions_a_sideboard_starts_none():
    text = f"No sideboard\n3 Shorty # or in the sideboard\n# sideboard to come\n{REST}"
    assert parse_deck(text, SET) == ("No sideboard", DECK)


NAMES = [card.name for card in SET.cards.values()]


@pytest.mark.parametrize("row", ["{}\n", "{}\n\n", "- {}\n", "1 {}\n"])
@pytest.mark.parametrize("top", ["", "My deck\n"])
def test_the_first_of_31_names_is_no_title(top, row):
    assert problems(top + "".join(map(row.format, NAMES[:31]))) == [
        "the deck has 31 cards and must have 30: remove 1"
    ]


def test_a_cards_name_is_a_title_above_30_names_if_it_stands_apart():
    title, counts = parse_deck("Shorty\n\n" + "\n".join(NAMES[1:31]), SET)
    assert (title, list(counts)) == ("Shorty", list(SET.cards)[1:31])


@pytest.mark.parametrize(
    "heading", ["Red (9)", "Red: 9", "RED", "Red cards - 9", "9 Red", "C.N.S (9)", "Healers (9)"]
)
@pytest.mark.parametrize("total", ["Total Cards: 30", "30 cards", "Total,30", ",30"])
def test_headings_and_totals_are_no_cards(heading, total):
    rows = TEXT.splitlines()
    lines = ["Mine", "Green (12)", *rows[:4], heading, *rows[4:7], "Blue:", *rows[7:], total]
    assert parse_deck("\n".join(lines), SET) == ("Mine", DECK)
    assert parse_deck("\n".join(lines[1:]), SET) == (None, DECK)


def sheet(header, row, counts):
    rows = (
        row.format(n=n, name=SET.cards[card].name, copies=copies)
        for n, (card, copies) in enumerate(counts.items(), 1)
    )
    return "\n".join([header, *rows])


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("Card,Count", "{name},{copies}"),
        ('"Qty";"Card name";"Set"', '{copies};"{name}";CCZ'),
        ("No\tName\tCopies", "{n}\t{name}\t{copies}"),
        (",Card,Count", "{n},{name},{copies}"),
        ("| Count | Card | Owned |\n|---|---|---|", "| {copies} | {name} | 2 |"),
    ],
)
def test_a_sheets_header_is_neither_a_card_nor_a_title(header, row):
    assert parse_deck(sheet(header, row, DECK), SET) == (None, DECK)
    assert problems(sheet(header, row, OTHERS)) == ["the deck has 27 cards and must have 30: add 3"]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("3 Shorty x2", "the count of Shorty could be 3 or 2"),
        ("3,Shorty,1", "the count of Shorty could be 3 or 1"),
        ("3 Shorty, 3 Snow Hare", "names both Shorty and Snow Hare"),
        ("3 Shorty Rush", 'there is no card named "Shorty Rush"; did you mean "Shorty"?'),
        ("3,Shorti,Green", 'there is no card named "Shorti"; did you mean "Shorty"?'),
        ("3,,Green", 'there is no card named "Green"'),
        ("1.5 Shorty", "there is no card named"),
        ("Key card: Shorty\n2 Shorty", "could be one Shorty or a remark"),
    ],
)
def test_a_line_with_no_single_reading_is_refused(line, cause):
    assert problems(REST + line)[0].startswith(f"line 10: {cause}")


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
@pytest.mark.parametrize(
    ("title", "bullet"), [("Équipe", ""), ("Mine", "• "), ("Zoë’s Piñata", "– "), ("É", "• ")]
)
def test_a_deck_reads_the_same_in_windows_1252(tmp_path, encoding, title, bullet):
    text = "\r\n".join([title, *(bullet + row for row in TEXT.splitlines())])
    (tmp_path / "deck.txt").write_bytes(text.encode(encoding))
    assert load_deck(tmp_path / "deck.txt", SET) == (title, DECK)


ROWS = ["{n} {name}", "{name} x{n}", "{n},{name},{element}", "• {n}× {name} (CCZ) 2", "{name}\t{n}"]


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(st.randoms(use_true_random=True), st.integers(25, 35))
def test_a_list_in_any_mix_of_styles_holds_the_cards_that_were_written(rng, size):
    counts, lines = {}, ["My deck"]
    for card in rng.sample(list(SET.cards.values()), size):
        if n := min(rng.randint(1, 3), size - sum(counts.values())):
            counts[card.id] = n
            name = rng.choice([card.name, card.name.upper(), card.id])
            lines += rng.choice([[], [], [""], [f"{card.element} ({rng.randint(1, 12)})"]])
            lines.append(rng.choice(ROWS).format(n=n, name=name, element=card.element))
    text = "\n".join([*lines, f"Total: {size}", "Sideboard", f"{rng.randint(1, 5)} Shorty"])
    if size == 30:
        assert parse_deck(text, SET) == ("My deck", counts)
    else:
        [problem] = problems(text)
        assert problem.startswith(f"the deck has {size} cards")
