import json

from typer.testing import CliRunner

from cardclash_cards import shipped_set
from cardclash_cli.main import build_app


def cardclash(*args, stdin=None):
    return CliRunner().invoke(build_app(), list(map(str, args)), stdin, catch_exceptions=False)


def test_a_designer_exports_edits_checks_and_lists_a_set(tmp_path):
    file = tmp_path / "cards.toml"
    edited = cardclash("cards", "export").stdout.replace("amount = 120", "amount = 7", 1)
    file.write_text(edited, "utf-16")
    assert json.loads(cardclash("cards", "check", file, "--json").stdout)["ok"] is True
    assert "this hit gains 7 damage" in cardclash("cards", "list", file).stdout
    listed = json.loads(cardclash("cards", "list", file, "--json").stdout)["cards"]
    assert [card["id"] for card in listed] == list(shipped_set().cards)


def test_a_shown_deck_checks_as_itself():
    shown = cardclash("decks", "show", "night-shift").stdout
    read = json.loads(cardclash("decks", "check", "-", "--json", stdin=shown).stdout)
    assert (read["title"], read["cards"]) == ("Night Shift", shipped_set().starter_decks[0].counts)


def test_a_failed_check_exits_1_with_a_line_for_each_problem():
    result = cardclash("decks", "check", "-", stdin="4 Shorty\n1 \x9b2J")
    assert result.exit_code == 1
    assert result.stdout.splitlines() == [
        "standard input: line 1: makes 4 copies of Shorty, and a deck may hold 3",
        'standard input: line 2: there is no card named "\\x9b2J"',
        "standard input: the deck has 5 cards and must have 30: add 25",
    ]
    as_json = cardclash("cards", "check", "-", "--json", stdin="version = -1")
    assert (as_json.exit_code, json.loads(as_json.stdout)["ok"]) == (1, False)


def test_a_missing_file_or_a_faulty_set_to_check_against_exits_2(tmp_path):
    missing = cardclash("decks", "check", tmp_path / "none.txt")
    assert (missing.exit_code, missing.stdout) == (2, "")
    assert "No such file" in missing.stderr
    faulty = cardclash("decks", "check", tmp_path / "none.txt", "--cards", "-", stdin="")
    assert (faulty.exit_code, faulty.stdout) == (2, "")
    assert "version is missing" in faulty.stderr
