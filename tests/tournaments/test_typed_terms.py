"""What an operator types to `cardclash admin tournament create`."""

from datetime import UTC, datetime, timedelta

import pytest

from cardclash_audit.typed_terms import interval_in_words, read_interval, read_split, read_start
from cardclash_cards.textfile import InputError

NOW = datetime(2026, 3, 31, 12, tzinfo=UTC)


def start(typed, option):
    return read_start(typed, NOW, option)


@pytest.mark.parametrize(
    ("typed", "hours"),
    [
        *(("in 2 hours", 2), ("In an hour", 1), ("+90m", 1.5), ("in 1 day and 2h", 26)),
        *(("19:30", 7.5), ("tomorrow 8pm", 32), ("2026-04-01T14:00+02:00", 24)),
    ],
)
def test_a_start_is_a_moment_or_a_wait(typed, hours):
    assert start(typed, "--at") == NOW + timedelta(hours=hours)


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


@pytest.mark.parametrize(
    ("read", "typed", "cause"),
    [
        (start, "tomorrow", "has no time of day; write it like 2026-04-01 19:30"),
        (start, "9:00", "is 2026-03-31 09:00:00 UTC, which is not in the future"),
        (start, "in 53 weeks", "more than a year away"),
        (start, "in 999999w", "more than a year away"),
        (start, "in 5", "needs a unit"),
        (start, "03/04/2026 10:00", "is ambiguous"),
        (read_interval, "monthly", "months and years differ in length"),
        (read_interval, "30s", "not between a minute and a year"),
        (read_interval, "1,5h", "is not a length of time"),
        (read_interval, "-2h", "is not a length of time"),
        (read_split, "0.7/0.3", "whole percentages"),
        (read_split, "110,-10", "whole percentages"),
        (read_split, "", "whole percentages"),
    ],
)
def test_a_term_that_is_unclear_is_refused_with_the_option_and_the_cause(read, typed, cause):
    with pytest.raises(InputError, match=f"^--option: .*{cause}"):
        read(typed, "--option")
