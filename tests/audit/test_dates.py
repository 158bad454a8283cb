import random
import re
from datetime import UTC, datetime, timedelta, timezone
from email.utils import format_datetime

import pytest

from cardclash_audit.dates import read_period, read_span
from cardclash_cards.textfile import InputError
from cardclash_log.review.times import iso
from tests.audit.running import offline

NOW = datetime(2026, 3, 15, 12, tzinfo=UTC)


@pytest.mark.parametrize(
    ("meant", "typed"),
    [
        ("2026-03-01", ["2026-03-01", "2026/3/1", "20260301", "1 March 2026", "Mar 1st, 2026"]),
        ("2026-03-01", ["01-MAR-2026", " 2026-03 ", "March 2026", "03/2026", "this month"]),
        ("2026-03-25", ["25/03/2026", "3/25/2026", "25.03.2026", "25th of March 2026"]),
        ("2026-03-03", ["03/03/2026"]),
        ("2026-08-01", ["1 August 2026", "aug. 1 2026"]),
        ("2026-03-14", ["yesterday"]),
        ("2026-02-01", ["last month"]),
        ("2026-03-01T14:30", ["2026-03-01T14:30:00Z", "2026-03-01 14:30", "1 Mar 2026 2:30 pm"]),
        ("2026-03-01T14:30", ["2026-03-01T20:00+05:30", "2026-03-01 11:00:00 -0330"]),
        ("2026-03-01T14:30:01.250", ["2026-03-01T14:30:01.250Z", "2026-03-01 14:30:01,25 UTC"]),
        ("2026-03-25T14:30", ["Wed Mar 25 14:30:00 UTC 2026", "Wed, 25 Mar 2026 14:30:00 +0000"]),
        ("2026-03-25T14:30", ["1774449000000", "1774449000", "@1774449000", "20260325T143000Z"]),
        ("2026-03-25T14:30", ["Wed Mar 25 2026 15:30:00 GMT+0100 (Central European Time)"]),
        ("2026-03-25T14:30", ["Wednesday, March 25, 2026 at 2:30 PM", "14:30 25 March 2026"]),
        ("2026-03-25T14:30", ["2026-03-25 16:30 UTC+2", "Wed Mar 25 09:30:00 2026 -0500"]),
        ("2026-03-25T14:30", ["2026-03-25T03:30-11:00", "2026-03-25 09:30-05:00"]),
        ("2026-03-25T14:30", ["2026-03-25 03:30:00-11", "2026-03-25 03:30 UTC-11:00"]),
        ("2026-03-15T09:00", ["9:00", "9am", "today at 09:00", "3h ago", "180 minutes ago"]),
    ],
)
def test_dates_are_read_as_people_type_them(meant, typed):
    for text in typed:
        assert read_span(text, NOW, "--from").start == datetime.fromisoformat(meant).replace(
            tzinfo=UTC
        )


@pytest.mark.parametrize("typed", ["01/02/2026", "1.2.2026", "01-02-2026 10:00"])
def test_a_day_and_month_that_could_swap_are_refused_with_both_readings(typed):
    line = offline.refusal("audit", "reconcile", "--to", typed)
    assert f"--to: {typed!r} is ambiguous" in line
    assert "2026-02-01 for 1 February, or 2026-01-02 for 2 January" in line


@pytest.mark.parametrize(
    "typed",
    [
        "",
        "soon",
        "2026",
        "2026-02-30",
        "2026-13-01",
        "26-03-01",
        "1 March",
        "25:00",
        "1 ma 2026",
        "2026-03 10:00",
        "0001-01-01",
        "9999-12-31",
        "13/13/2026",
        "2026-03-01 10:00 CET",
        "2026-03-01 10:00+15:00",
        "2026-03-01 10:00+01:75",
        "2026-03-01 10",
        "2026-03-01 10.30",
        "2026-25-03",
        "1-15 March 2026",
        "March April 2026",
        "Wednesday",
        "13 2026",
        "2026-03-01 13:00 am",
    ],
)
def test_what_is_no_date_is_refused_by_name(typed):
    with pytest.raises(InputError, match=re.escape(f"--from: {typed!r}")):
        read_span(typed, NOW, "--from")


def test_a_month_runs_to_the_first_of_the_next():
    period = read_period(None, None, "Feb 2028")
    assert (iso(period.from_ms), iso(period.to_ms)) == (
        "2028-02-01T00:00:00Z",
        "2028-03-01T00:00:00Z",
    )


@pytest.mark.parametrize("command", ["reconcile", "export", "find", "report", "calls"])
def test_a_reversed_or_empty_period_is_refused(command):
    assert "reversed" in offline.refusal(
        "audit", command, "--from", "2026-03-02", "--to", "2026-03-01"
    )
    assert "empty" in offline.refusal(
        "audit", command, "--from", "2026-03-01", "--to", "2026-03-01"
    )


@pytest.mark.parametrize(
    "hours",
    ["09:00-17:00", "09:00-11:00", "22:00-02:00", "9:00-5", "09:00 – 17:00", "9am to 5pm"],
)
def test_a_range_of_times_is_no_offset(hours):
    line = offline.refusal("audit", "reconcile", "--from", f"2026-03-25 {hours}")
    assert "range of times" in line and "its end as --to" in line


@pytest.mark.parametrize(
    ("typed", "readings"),
    [
        ("2026-03-25 09:00-11:00", "for a range of times .* for an offset write 09:00 UTC-11:00"),
        ("Tue 25 March 2026", "2026-03-25 is a Wednesday"),
        ("2026032514", "2026-03-25T14:00 for that hour, or @2026032514"),
    ],
)
def test_other_dates_with_two_readings_are_refused(typed, readings):
    with pytest.raises(InputError, match=f"is ambiguous: .*{readings}"):
        read_span(typed, NOW, "--from")


def test_any_moment_reads_back_as_programs_print_it():
    rng = random.Random(1)
    for _ in range(100):
        zone = timezone(timedelta(minutes=15 * rng.randint(-48, 56)))
        moment = datetime.fromtimestamp(rng.randrange(10**9, 4 * 10**9), zone)
        for text in (
            str(moment),
            moment.isoformat(),
            format_datetime(moment),
            moment.astimezone(UTC).ctime(),
            f"{moment:%d %B %Y, %I:%M:%S %p GMT%z}",
            f"{moment.timestamp() * 1000:.0f}",
        ):
            assert read_span(text, NOW, "--from") == (moment, moment), text
