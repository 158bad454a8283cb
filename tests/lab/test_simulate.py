import json
import pickle

import pytest
from typer.testing import CliRunner

from cardclash_cli.main import build_app
from cardclash_engine.card_clash.model import Mode, Pick
from cardclash_lab.card_clash import rivals
from cardclash_lab.card_clash.simulation import POLICIES, simulate
from cardclash_lab.parallel import match_key, run_matches
from cardclash_lab.rates import wilson


def cardclash_simulate(arguments, **options):
    return CliRunner().invoke(build_app(), ["simulate", *arguments.split()], **options)


def test_wilson_intervals_have_their_known_values():
    assert wilson(81, 263) == pytest.approx((0.3080, 0.2553, 0.3662), abs=1e-4)
    assert wilson(0, 20) == pytest.approx((0, 0, 0.1611), abs=1e-4)
    assert wilson(0, 0) == (0, 0, 1)


def numbered_key(index, key):
    return index, key


@pytest.mark.parametrize("jobs", [1, 2])
def test_each_match_is_played_once_with_its_own_key_on_any_number_of_cores(jobs):
    played = run_matches(numbered_key, 601, seed=5, jobs=jobs)
    assert played == {(index, match_key(5, index)): 1 for index in range(601)}
    assert len({key for _, key in played} | {match_key(6, 0)}) == 602


def test_the_house_gives_the_same_figures_on_one_core_and_on_two():
    call = "card-clash house easy --mode blind --matches 260 --json --jobs"
    one, two = (json.loads(cardclash_simulate(f"{call} {jobs}").stdout) for jobs in (1, 2))
    assert one == two


def test_every_policy_can_be_sent_to_another_process():
    assert pickle.loads(pickle.dumps(POLICIES)).keys() == POLICIES.keys()


def test_seats_alternate():
    seats = []

    def noting_its_seat(view, stream):
        if view.clash == 1:
            seats.append(view.seat)
        return rivals.random(view, stream)

    simulate(noting_its_seat, rivals.random, Mode.REVEALED, 4, seed=0, jobs=1)
    assert seats == [0, 1, 0, 1]


def test_a_policy_cannot_win_by_breaking_the_rules():
    with pytest.raises(ValueError, match="clash 3: NO_BOOSTS_LEFT"):
        simulate(lambda *_: Pick(0, True), rivals.random, Mode.BLIND, 1, seed=0, jobs=1)


def test_json_is_one_object_that_the_seed_decides():
    call = "card-clash saver easy --matches 100 --json --seed"
    report, again, other = (
        json.loads(cardclash_simulate(f"{call} {seed}").stdout) for seed in (3, 3, 4)
    )
    saver, easy = report["policies"]
    assert report == again
    assert report["policies"] != other["policies"]
    assert (report["mode"], report["seed"], saver["name"]) == ("revealed", 3, "saver")
    assert saver["wins"] + easy["wins"] + report["draws"] == report["matches"] == 100
    assert saver["win_rate"] == wilson(saver["wins"], 100 - report["draws"]).to_json()
    assert saver["win_rate"]["low"] > 0.5


def test_the_table_goes_to_stdout_and_a_terminal_gets_a_progress_bar_on_stderr():
    call = "card-clash easy random --mode Blind --matches 20"
    terminal = cardclash_simulate(call, env={"TTY_COMPATIBLE": "1", "TERM": "xterm"})
    piped = cardclash_simulate(call, env={"TTY_COMPATIBLE": "0"})
    assert "20/20" in terminal.stderr
    assert piped.stderr == ""
    assert terminal.stdout == piped.stdout
    assert piped.stdout.startswith("Card Clash, Blind: 20 matches, seed 0\n")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("card-clash house hose", 'no policy is called "hose"; choose from house, easy'),
        ("card-clash --matches 0", "--matches"),
        ("card-clash --mode open", "--mode"),
        ("train --out .", "cannot create .: File exists"),
    ],
)
def test_a_wrong_call_exits_2_with_its_cause(arguments, cause):
    result = cardclash_simulate(arguments, env={"TTY_COMPATIBLE": "0"})
    assert (result.exit_code, result.stdout) == (2, "")
    assert cause in result.stderr


def test_the_help_names_every_policy():
    help_text = cardclash_simulate("card-clash --help").stdout
    assert [name for name in POLICIES if "/" not in name and name not in help_text] == []


def test_train_writes_weights_and_reports_their_rate_against_the_house(tmp_path):
    out = tmp_path / "weights.py"
    result = cardclash_simulate(f"train --mode blind --steps 5 --matches 10 --json --out {out}")
    assert [side["name"] for side in json.loads(result.stdout)["policies"]] == ["trained", "house"]
    module = {}
    exec(out.read_text(), module)
    assert module["WEIGHTS"].count("\n\n") == 2
