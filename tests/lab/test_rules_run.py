import codecs
import json
from pathlib import Path

import pytest
from typer.testing import CliRunner

from cardclash_cli.main import build_app
from cardclash_lab import scenario_file

VECTORS = Path(__file__).parents[1] / "vectors"
SCENARIO = {
    "name": "Zoë's upset",
    "game": "card-clash",
    "mode": "revealed",
    "seed": "00" * 32,
    "top": ["2C", "AS"],
    "moves": [[{"slot": 0}, {"slot": 0}]],
}
LINE = json.dumps(SCENARIO, ensure_ascii=False)


def run(file="-", stdin=None):
    return CliRunner().invoke(build_app(), ["rules", "run", str(file)], input=stdin)


def changed(**changes):
    return json.dumps(SCENARIO | changes)


def outcomes(result):
    assert result.exit_code == 0, result.stderr
    return [json.loads(line) for line in result.stdout.splitlines()]


@pytest.mark.parametrize("name", ["card-clash-examples", "card-clash-random"])
def test_every_vector_gives_its_expected_outcome(name):
    path = VECTORS / f"{name}.jsonl"
    expected = [json.loads(line)["expect"] for line in path.read_text().splitlines()]
    assert outcomes(run(path)) == expected


def test_expect_is_ignored():
    [outcome] = outcomes(run(stdin=changed(expect={"score": [1, 2]})))
    assert outcome["score"] == [15, 0]


SAVED = {
    "no final newline": f"{LINE}\n{LINE}".encode(),
    "CRLF and blank lines": f"\r\n{LINE}\r\n\r\n{LINE}\r\n".encode(),
    "CR": f"{LINE}\r{LINE}\r".encode(),
    "two files with a BOM, joined": f"{LINE}\n".encode("utf-8-sig") * 2,
    "UTF-16": f"{LINE}\r\n{LINE}\r\n".encode("utf-16"),
    "UTF-16 big-endian": codecs.BOM_UTF16_BE + f"{LINE}\n{LINE}".encode("utf-16-be"),
    "UTF-16 without a BOM": f"{LINE}\n{LINE}".encode("utf-16-le"),
    "numbers with a point": (LINE.replace(": 0}", ": 0.0}") * 2).encode(),
    "null for an absent key": (changed(entropy=None, moves=[[{"slot": 0, "bot": None}] * 2]) * 2),
    "indented": (json.dumps(SCENARIO, indent=2) * 2).encode(),
}


@pytest.mark.parametrize("how", SAVED)
def test_a_file_reads_the_same_however_it_was_saved(how):
    assert [outcome["score"] for outcome in outcomes(run(stdin=SAVED[how]))] == [[15, 0]] * 2


def move(first):
    return changed(moves=[[first, {}]])


BAD = {
    "not JSON: Expecting value at line 3, column 9": '{"game":}',
    "a scenario should be a JSON object, not 7": "7",
    "nested too deeply": "[" * 100_000,
    'the key "game" is given more than once': '{"game": 1, "game": 2}',
    "game: is missing": "{}",
    'not "poker"': changed(game="poker"),
    "game: should be": changed(game=[]),
    "seed: is missing": '{"game": "card-clash"}',
    "seed: should be 64 hex digits, not 2": changed(seed="00"),
    "seed: should be hex digits": changed(seed="xyz"),
    "seed: should be a string": changed(seed=7),
    "entropy: should have one string for each of 2 seats, not 1": changed(entropy=[""]),
    "entropy[1]: should be at most 32 bytes, not 33": changed(entropy=["", "00" * 33]),
    "mode: should be 'revealed' or 'blind', not \"open\"": changed(mode="open"),
    'top: "1C" is no card': changed(top=["1C"]),
    "top: Joker is listed 3 times, and the deck has 2": changed(top=["Joker"] * 3),
    "moves[0]: List should have at least 2 items, not 1": changed(moves=[[{}]]),
    "moves[0][0]: should be an object, not 2": move(2),
    "moves[0][0].bost: unknown key": move({"slot": 0, "bost": True}),
    "moves[0][0].slot: should be a valid integer, not true": move({"slot": True}),
    'moves[0][0].boost: should be a valid boolean, not "no"': move({"slot": 0, "boost": "no"}),
    "moves[0][0].slot: should be a valid integer, not 0.5": move({"slot": 0.5}),
    "boost needs a slot": move({"highlight": 0, "boost": True}),
    "only one of slot, highlight and bot": move({"slot": 0, "highlight": 1}),
    "moves[0][0].bot: should be one of house, easy": move({"bot": "house/0"}),
    "\\x1b[2J: unknown key": move({"\x1b[2J": 0}),
}


@pytest.mark.parametrize("cause", BAD)
def test_a_bad_scenario_stops_the_run_with_its_line_and_cause(cause):
    result = run(stdin=f"{LINE}\n\n{BAD[cause]}\n{LINE}\n")
    assert result.exit_code == 2
    assert len(result.stdout.splitlines()) == 1
    assert result.stderr.startswith("cardclash: standard input, line 3: ")
    assert cause in result.stderr


def test_a_missing_empty_or_oversized_file_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(scenario_file, "MAX_FILE_BYTES", 100)
    (tmp_path / "empty").write_text("\n")
    (tmp_path / "big").write_text(changed())
    for name, cause in [("none", "cannot read"), ("empty", "no scenario"), ("big", "limit")]:
        result = run(tmp_path / name)
        assert result.exit_code == 2
        assert cause in result.stderr
        assert str(tmp_path / name) in result.stderr


@pytest.mark.parametrize("slot", [-1, 4, 10**30])
def test_a_slot_that_does_not_exist_is_a_refusal_and_no_error(slot):
    [outcome] = outcomes(run(stdin=move({"slot": slot})))
    assert (outcome["refused"], outcome["clashes"]) == ("NO_SUCH_CARD", [])


@pytest.mark.parametrize("mode", ["revealed", "blind"])
def test_the_houses_move_ignores_the_players_hand_and_pick(mode):
    def houses_move(seed, players_hand, pick):
        hands = zip(players_hand.split(), ["4C", "8C", "JC", "KC"], strict=True)
        top = [card for pair in hands for card in pair]
        line = changed(mode=mode, seed=seed, top=top, moves=[[pick, {"bot": "house"}]])
        [clash] = scenario_file.run_scenario(json.loads(line))["clashes"]
        return clash["cards"][1], clash["boosted"][1]

    seen = set()
    for seed in (f"{n:064x}" for n in range(30)):
        against_low = houses_move(seed, "2C 2D 3C 3D", {"slot": 2, "boost": True})
        assert houses_move(seed, "AS AH Joker KD", {"slot": 0}) == against_low
        seen.add(against_low)
    assert len(seen) > 2


def test_a_bot_has_no_move_after_the_end():
    moves = [[{"bot": "house/1"}, {"bot": "easy"}]] * 26
    [outcome] = outcomes(run(stdin=changed(top=None, moves=moves)))
    assert outcome["refused"] == "MATCH_OVER"
    assert outcome["result"] in ("side0", "side1")


@pytest.mark.parametrize(
    ("mebibytes", "cause"), [(30, "take at most 4,000,000 characters"), (1, "hold at most 150,000")]
)
def test_a_huge_scenario_is_refused_before_it_is_checked(mebibytes, cause):
    moves = "[{},{}]," * (mebibytes * 2**17)
    result = run(stdin=f"{LINE}\n" + LINE.replace('"moves": [', f'"moves": [{moves}'))
    assert (result.exit_code, len(result.stdout.splitlines())) == (2, 1)
    assert f"line 2: a scenario may {cause}" in result.stderr


@pytest.mark.parametrize("gap", ["", "\n", "\r\n" * 300])
def test_a_file_far_longer_than_one_scenarios_limit_is_read_to_its_end(monkeypatch, gap):
    monkeypatch.setattr(scenario_file, "MAX_SCENARIO_CHARS", len(LINE))
    result = run(stdin=(LINE + gap) * 20 + changed(name="x" * 500))
    assert len(result.stdout.splitlines()) == 20
    line = 20 * gap.count("\n") + 1
    assert f"line {line}: a scenario may take at most" in result.stderr
