import csv
import json
from xml.etree import ElementTree

import pytest

from cardclash_cards import CardSet, check_deck, parse_deck, shipped_set
from cardclash_engine.clash_cardz.cards import Card, Effect, Element, Kind
from cardclash_lab.clash_cardz import report
from cardclash_lab.clash_cardz.contenders import Contender, field_of, house, starters
from cardclash_lab.clash_cardz.search import Scope, search
from cardclash_lab.clash_cardz.simulation import Record, simulate
from tests.cards.test_commands import cardclash

SET = shipped_set()


def set_of(*cards):
    return CardSet(1, {card.id: card for card in cards})


@pytest.mark.parametrize("seats", [2, 4])
def test_a_foregone_pairing_is_counted_exactly(seats):
    green = Card("g", "G", Element.GREEN, 500, effect=Effect(Kind.MULTI_HEAL, factor=2))
    card_set = set_of(green, Card("b", "B", Element.BLUE, 500))
    field = [Contender("blue", (("b",) * 30,)), Contender("green", (("g",) * 30,))]
    results = simulate(card_set, field, 10, seats=seats, seed=0, jobs=1)
    assert results.decks == {"blue": Record(losses=10), "green": Record(wins=10)}
    assert results.cards == {"b": Record(losses=10), "g": Record(wins=10)}
    assert results.side0 == Record(wins=5, losses=5)
    assert (results.knockouts, results.lengths) == (10, {4: 10})
    assert results.activations == {Kind.MULTI_HEAL: 10 * 4 * seats // 2}
    assert results.matches_fired_in == {Kind.MULTI_HEAL: 10}


def test_the_figures_depend_on_the_seed_and_not_on_the_number_of_processes():
    def figures(seed, jobs, matches=260):
        field = field_of(["house", "random"], SET)
        return report.to_json(simulate(SET, field, matches, seed=seed, jobs=jobs)) | {"seed": 0}

    assert figures(1, jobs=1) == figures(1, jobs=2)
    assert figures(1, 1, matches=20) != figures(2, 1, matches=20)


def test_the_shipped_set_is_roughly_in_balance():
    # A tripwire at three standard errors. docs/players/cards.md has the figures from a long run.
    results = simulate(SET, starters(SET), 150, seed=0, jobs=1)
    assert all(0.42 < record.win_rate.rate < 0.58 for record in results.decks.values())
    assert 1 / 3 < results.knockout_rate.rate < 2 / 3
    assert set(results.activations) == set(Kind)


def test_every_starter_deck_wins_40_to_60_percent_in_2v2():
    results = simulate(SET, starters(SET), 100, seats=4, seed=0, jobs=1)
    assert all(0.4 < record.win_rate.rate < 0.6 for record in results.decks.values())


@pytest.mark.parametrize("even", [False, True])
def test_the_search_finds_the_counter_to_a_deck_of_one_element(even):
    cards = [Card(f"{e}{n}", f"{e}{n}", e, 100 if n else 400) for e in Element for n in range(10)]
    card_set = set_of(*cards)
    blue = Contender("blue", (tuple(c.id for c in cards if c.element is Element.BLUE) * 3,))
    scope = Scope(Contender("Random", ()), even)
    counts, record = search(card_set, blue, scope, 700, test_matches=20, seed=0, jobs=1)
    assert check_deck(counts, card_set) == []
    assert counts["green0"] == 3
    reds = sum(copies for card, copies in counts.items() if card.startswith("red"))
    assert reds == 10 if even else reds <= 2
    assert record.wins >= (15 if even else 20)


def test_the_search_prints_a_deck_file():
    args = ("--matches", 1, "--test-matches", 5, "--from", "night-shift", "--mode", "2v2")
    printed = cardclash("simulate", "deck-search", *args).stdout
    assert "of 5 fresh 2v2 matches against House" in printed
    assert check_deck(parse_deck(printed, SET).counts, SET) == []


def test_the_table_csv_chart_and_json_agree_and_keep_a_title_as_text(tmp_path):
    title = "=<b>[red]&"
    deck, sheet, chart = tmp_path / "deck.txt", tmp_path / "out.csv", tmp_path / "out.svg"
    deck.write_text(cardclash("decks", "show", "last-hymn").stdout.replace("Last Hymn", title))
    args = ("simulate", "clash-cardz", deck, "house", "--matches", 20)
    table = cardclash(*args, "--csv", sheet, "--chart", chart).stdout
    own = json.loads(cardclash(*args, "--json").stdout)["decks"][0]
    percent = f"{100 * own['win_rate']['rate']:.1f}"
    assert own["name"] == title
    assert any(title in line and percent in line for line in table.splitlines())
    row = next(csv.DictReader(sheet.read_text().splitlines()))
    assert (row["name"], float(row["value"])) == (f"'{title}", own["win_rate"]["rate"])
    texts = [element.text for element in ElementTree.parse(chart).iter()]
    assert texts[texts.index(title) + 1] == percent


def test_one_deck_meets_the_starters_and_a_mirror_gets_two_names():
    assert field_of(["house"], SET) == [house(SET), *starters(SET)]
    assert [c.name for c in field_of(["house", "House"], SET)] == ["House (1)", "House (2)"]


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["nothing"], '"nothing" is neither a deck file nor one of house, random, night-shift'),
        (["deck.txt"], "deck.txt: the deck has 3 cards"),
        (["deck.txt", "--csv", "deck.txt"], "already uses that file"),
        (["--csv", "no/out.csv"], "there is no directory no"),
        (["--chart", "out.png"], "name it out.svg"),
    ],
)
def test_a_wrong_call_fails_before_any_match(args, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "deck.txt").write_text("3 Shorty")
    result = cardclash("simulate", "clash-cardz", *args)
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr
