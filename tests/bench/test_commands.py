"""`cardclash bench` and `cardclash demo` as a user calls them."""

import json
import os
import re
import socket
import sys

import pytest
from typer.testing import CliRunner

from cardclash import Mode
from cardclash_cli.main import build_app
from cardclash_cli.play_options import parse_modes
from tests.support import warm
from tests.support.stack import Stack

PROCESSES = {"gateway", "matchmaker", "match", "wallet", "nats", "postgres"}


@pytest.fixture(scope="module")
def stack():
    with Stack({"reveal_pause_s": 0, "commit_linger_s": 0, "turn_s": 60}) as stack:
        yield stack
        stack.assert_books_balance()


def run(environment, command):
    return warm.run(
        [sys.executable, "-m", "cardclash_cli", *command.split()], env=os.environ | environment
    )


def paid_matches(stack):
    return stack.sql("SELECT count(*) FROM match.results WHERE fee > 0")[0].count


def test_bench_plays_as_many_paid_matches_as_asked_after_the_warm_up(stack):
    before = paid_matches(stack)
    done = run(stack.environment, "bench --matches 7 --concurrency 4 --warm-up 2 --json")
    assert (done.returncode, done.stderr) == (0, "")
    report = json.loads(done.stdout)
    assert (report["completed"], report["voided"], report["errors"]) == (7, 0, 0)
    assert (report["forfeits"], report["picks_lost_to_clock"]) == (0, 0)
    assert paid_matches(stack) == before + 9
    assert 0 < report["p50_ms"] <= report["p99_ms"]
    by_process = report["cpu_ms_per_match_by_process"]
    assert set(by_process) == PROCESSES
    assert 0 < report["cpu_ms_per_match"] == pytest.approx(sum(by_process.values()), abs=0.1)


def test_bench_of_a_named_server_has_no_cpu_figure(stack):
    done = run({}, f"bench --matches 4 --game mix --unary --verify --server {stack.grpc}")
    assert done.returncode == 0, done.stderr
    assert re.search(r"^Completed +4 in", done.stdout, re.M)
    assert re.search(r"^Server CPU per match +-$", done.stdout, re.M)


def test_the_demo_uses_the_stack_that_is_up(stack):
    before = paid_matches(stack)
    done = run(stack.environment, "demo --mode 2v2 --fee 500")
    assert done.returncode == 0, done.stderr
    assert "Turn  1" in done.stdout
    assert "Fairness check passed" in done.stdout
    balances = [int(b.replace(",", "")) for b in re.findall(r"balance ([\d,]+)", done.stdout)]
    assert sorted(balances) in ([9500, 9500, 10_500, 10_500], [10_000] * 4)
    assert paid_matches(stack) == before + 1


def test_the_demo_starts_a_throwaway_stack_if_none_is_up(tmp_path):
    settings = {"CARDCLASH_DATA_DIR": str(tmp_path), "CARDCLASH_REVEAL_PAUSE_S": "0"}
    done = run(settings | {"CARDCLASH_OVERLOAD_LAG_S": "60"}, "demo")
    assert done.returncode == 0, done.stderr
    assert "Clash 15" in done.stdout
    assert "Fairness check passed" in done.stdout
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("bench", "no stack is up"),
        ("bench --think 2-1", "--think"),
        ("bench --think nan", "--think"),
        ("bench --stagger soon", "--stagger"),
        ("bench --game chess", "--game"),
        ("bench --game card-clash --mode 2v2", "choose from revealed, blind"),
        ("bench --server nowhere", "HOST:PORT"),
        ("bench --server 127.0.0.1:1 --ca-file /no/such.pem", "cannot read /no/such.pem"),
        ("demo --mode mix", "one game and one mode"),
        ("demo --tournament 8 --mode 2v2", "one against one"),
    ],
)
def test_a_wrong_call_gets_one_line(tmp_path, command, cause):
    settings = {"CARDCLASH_DATA_DIR": str(tmp_path)}
    done = CliRunner().invoke(build_app(), command.split(), env=settings)
    assert (done.exit_code, done.stdout) == (2, "")
    assert cause in done.stderr
    assert done.stderr.count("\n") == 1


def test_a_server_that_is_not_there_gets_one_line():
    with socket.socket() as holder:
        holder.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{holder.getsockname()[1]}"
        done = run({}, f"bench --server {address}")
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert f"no answer from {address}" in done.stderr


@pytest.mark.parametrize(
    ("game", "mode", "modes"),
    [
        (None, None, (Mode.REVEALED,)),
        ("Clash-Cardz", None, (Mode.ONE_VS_ONE,)),
        (None, "blind, 2V2,blind", (Mode.BLIND, Mode.TWO_VS_TWO)),
        ("clash-cardz", "mix", (Mode.ONE_VS_ONE, Mode.TWO_VS_TWO)),
        ("mix", None, tuple(Mode)),
    ],
)
def test_the_game_and_the_mode_may_each_be_left_out(game, mode, modes):
    assert parse_modes(game, mode) == modes


@pytest.mark.parametrize("how", ["websocket --game mix --idle 2", "connect --old-page"])
def test_bench_plays_as_pages_do(stack, how):
    done = run(stack.environment, f"bench --matches 4 --concurrency 4 --json --transport {how}")
    assert (done.returncode, done.stderr) == (0, "")
    report = json.loads(done.stdout)
    assert (report["completed"], report["picks_lost_to_clock"]) == (4, 0) and report["p50_ms"]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--transport pigeon", "grpc, websocket, connect"),
        ("--old-page", "only the transport connect"),
        ("--transport websocket --verify", "for the transport grpc"),
    ],
)
def test_a_transport_that_cannot_be_played_is_refused(stack, options, words):
    done = run(stack.environment, f"bench {options}")
    assert done.returncode == 2 and words in done.stderr
