"""What an operator types to `cardclash admin tournament create`, with no server."""

from datetime import UTC, datetime, timedelta

import pytest
from typer.testing import CliRunner

from cardclash_audit.typed_terms import interval_in_words, read_interval, read_split, read_start
from cardclash_cli.main import build_app

NOW = datetime(2026, 3, 31, 12, tzinfo=UTC)


@pytest.mark.parametrize(
    ("typed", "hours"),
    [
        *(("in 2 hours", 2), ("In an hour", 1), ("+90m", 1.5), ("in 1 day and 2h", 26)),
        *(("19:30", 7.5), ("tomorrow 8pm", 32), ("2026-04-01T14:00+02:00", 24)),
    ],
)
def test_a_start_is_a_moment_or_a_wait(typed, hours):
    assert read_start(typed, NOW, "--at") == NOW + timedelta(hours=hours)


@pytest.mark.parametrize(
    ("typed", "minutes"),
    [("day", 1440), ("Weekly", 10_080), ("every 2 hours", 120), ("1h30m", 90), ("1.5h", 90)],
)
def test_an_interval_is_read_and_printed_so_that_it_can_be_typed_again(typed, minutes):
    assert read_interval(typed, "--every") == timedelta(minutes=minutes)
    assert read_interval(interval_in_words(60 * minutes), "--every") == timedelta(minutes=minutes)


@pytest.mark.parametrize(
    "typed", ["50/30/20", "50%, 30%, 20%", " 50 30  20", "50-30-20", "50:30:20"]
)
def test_a_split_may_have_any_usual_separator(typed):
    assert read_split(typed, "--split") == [50, 30, 20]


@pytest.fixture(scope="module")
def app():
    return build_app()


@pytest.mark.parametrize(
    ("option", "typed", "cause"),
    [
        ("--at", "tomorrow", "has no time of day"),
        ("--at", "yesterday 19:30", "19:30:00 UTC, which is not in the future"),
        ("--at", "in 53 weeks", "more than a year away"),
        ("--at", "in 5", "needs a unit"),
        ("--at", "03/04/2999 10:00", "is ambiguous"),
        ("--every", "monthly", "months and years differ in length"),
        ("--every", "30s", "not between a minute and a year"),
        ("--every", "1,5h", "is not a length of time"),
        ("--every", "-2h", "is not a length of time"),
        ("--split", "0.7/0.3", "whole percentages"),
        ("--split", "110,-10", "whole percentages"),
        ("--mode", "2v2", "one against one"),
    ],
)
def test_a_wrong_term_gets_one_line_before_any_server_is_sought(
    app, tmp_path, option, typed, cause
):
    command = ["admin", "tournament", "create", "Cup", "--at", "in 1h", "--size", "8", "--fee", "0"]
    settings = {"CARDCLASH_DATA_DIR": str(tmp_path)}
    done = CliRunner().invoke(app, [*command, option, typed], env=settings)
    assert (done.exit_code, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert cause in done.stderr
