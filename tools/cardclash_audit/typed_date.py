"""A month, a day or a moment as someone typed it. All is UTC unless an offset says otherwise.

dateutil reads the day and the time of day. It guesses where it is unsure, so it gets each of them
alone, and its answer is held against the text. It never sees a zone: it reads "GMT+1" as -01:00.
"""

import calendar
import re
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta
from typing import NamedTuple

from dateutil import parser
from dateutil.relativedelta import relativedelta

_DAY = timedelta(days=1)
_EPOCH = datetime.fromtimestamp(0, UTC)
_UNITS = {"m": "minutes", "h": "hours", "d": "days", "w": "weeks"}
_AGO = re.compile(r"([0-9]{1,5}) ?(m|min|minutes?|h|hours?|d|days?|w|weeks?) ago")
_CLOCK = re.compile(
    r"(?:^|[ t])(?:at )?"
    r"(?P<clock>[0-9]{1,2}(?::[0-9]{2}(?::[0-9]{2}(?:[.,][0-9]+)?)?(?: ?[ap]m)?| ?[ap]m))"
    r"(?P<zone> ?(?:z|utc|gmt)?"
    r"(?: ?(?P<sign>[+-])(?P<hours>[0-9]{1,2}?):?(?P<minutes>[0-9]{2})?(?: ?\([a-z ]+\)| utc)?)?)"
    r"(?=$|,? )"
)
_TWO_TIMES = re.compile(r"(?::[0-9]{2}|[ap]m) ?(?:[-–—]|to|until) ?[0-9]+(?::[0-9]{2}| ?[ap]m)")
_WEEKDAY = re.compile(r"\b(mon|tue|wed|thu|fri|sat|sun)(?:s|r|rs|s?day|nesday|rsday|urday)?\b\.?")
_OFFSETS = timedelta(hours=-12), timedelta(hours=14)
_LONGEST_NIGHT = timedelta(hours=12)
_USE_TWO_OPTIONS = "give its start as --from and its end as --to"


class Span(NamedTuple):
    """What a text names: a month, a day, or an instant, which has no length."""

    start: datetime
    end: datetime


class UnclearError(Exception):
    """The text is a date, but not exactly one. The message goes on from the text itself."""


def span_of(typed: str, now: datetime) -> Span:
    """Raises UnclearError, or else ValueError or OverflowError for what is no date."""
    text = " ".join(typed.lower().replace("\N{MINUS SIGN}", "-").split())
    text = re.sub(r"(?<=^[0-9]{8}t)([0-9]{2})([0-9]{2})([0-9]{2})", r"\1:\2:\3", text)
    text = re.sub(r"(:[0-9]{2}) ([0-9]{4}) ([+-][0-9]{4})$", r"\1 \3 \2", text)  # as git prints it
    if moment := _counted_moment(text, now):
        return Span(moment, moment)
    clocks = list(_CLOCK.finditer(text))
    if len(clocks) != 1 and _TWO_TIMES.search(text):
        raise UnclearError(f"is a range of times; {_USE_TWO_OPTIONS}")
    if not clocks:
        return _days(text, now)
    [clock] = clocks
    if _TWO_TIMES.search(text[: clock.end("clock")]):
        raise UnclearError(f"is a range of times; {_USE_TWO_OPTIONS}")
    day = _days(f"{text[: clock.start()]} {text[clock.end() :]}".strip(" ,") or "today", now)
    if day.end - day.start != _DAY:
        raise ValueError
    since_midnight = parser.parse(clock["clock"], default=_EPOCH) - _EPOCH
    moment = day.start + since_midnight - _offset(clock, since_midnight)
    return Span(moment, moment)


def _counted_moment(text: str, now: datetime) -> datetime | None:
    """One that is counted from now, or from 1970."""
    if text == "now":
        return now
    if ago := _AGO.fullmatch(text):
        return now - timedelta(**{_UNITS[ago[2][0]]: int(ago[1])})
    if re.fullmatch("[0-9]{13}", text):
        return _EPOCH + timedelta(milliseconds=int(text))
    if not re.fullmatch(r"@?[0-9]{10}(\.[0-9]+)?", text):
        return None
    moment = _EPOCH + timedelta(seconds=float(text.removeprefix("@")))
    with suppress(ValueError):
        if (hour := datetime.strptime(f"{text}Z", "%Y%m%d%H%z")) >= _EPOCH:
            raise UnclearError(
                f"is ambiguous: write {hour:%Y-%m-%dT%H:%M} for that hour, "
                f"or @{text} for seconds since 1970"
            )
    return moment


def _offset(clock: re.Match[str], since_midnight: timedelta) -> timedelta:
    if not clock["sign"]:
        return timedelta()
    size = timedelta(hours=int(clock["hours"]), minutes=int(clock["minutes"] or 0))
    offset = size if clock["sign"] == "+" else -size
    could_end_a_range = re.fullmatch(r"-[0-9]{1,2}(:[0-9]{2})?", clock["zone"])
    if not _OFFSETS[0] <= offset <= _OFFSETS[1] or int(clock["minutes"] or 0) > 59:
        advice = f". If it is a range of times, {_USE_TWO_OPTIONS}" if could_end_a_range else ""
        raise UnclearError(f"has an offset from UTC that no place has{advice}")
    # With a T or with seconds it was written by a program, which means an offset.
    by_hand = not clock[0].startswith("t") and clock["clock"].count(":") < 2
    is_later = size > since_midnight or size + _DAY - since_midnight <= _LONGEST_NIGHT
    # Nobody writes "9:00-5" for an offset.
    if could_end_a_range and by_hand and (is_later or len(clock["hours"]) == 1):
        raise UnclearError(
            f"is ambiguous: for a range of times {_USE_TWO_OPTIONS}, "
            f"and for an offset write {clock['clock']} UTC{clock['zone']}"
        )
    return offset


def _days(text: str, now: datetime) -> Span:
    today = datetime.combine(now, time(), UTC)
    if text in ("yesterday", "today", "tomorrow"):
        return _day(today + _DAY * (("yesterday", "today", "tomorrow").index(text) - 1))
    if text in ("this month", "last month"):
        return _month(today - relativedelta(months=int(text == "last month")))
    weekday = _WEEKDAY.search(text)
    span = _calendar_days(_WEEKDAY.sub("", text, count=1).strip(" ,."))
    if weekday and span.end - span.start != _DAY:
        raise ValueError
    if weekday and weekday[1] != f"{span.start:%a}".lower():
        raise UnclearError(f"is ambiguous: {span.start:%Y-%m-%d} is a {span.start:%A}")
    return span


def _calendar_days(text: str) -> Span:
    text = re.sub("^([0-9]{4})([0-9]{2})([0-9]{2})$", r"\1-\2-\3", text)
    parts = re.split(r"[-/., ]+", re.sub(r"(?<=[0-9])(st|nd|rd|th)\b( of\b)?", "", text))
    parts = [part if part.isdecimal() else _month_name(part) for part in parts]
    if not 2 <= len(parts) <= 3:
        raise ValueError
    years = [part for part in parts if part.isdecimal() and len(part) == 4]
    if not years:
        raise UnclearError("is ambiguous: it needs a year of four digits")
    [year] = years
    if parts[0] != year:
        parts.sort(key=year.__eq__)
        if len(parts) == 3 and "".join(parts).isdecimal():
            _check_order(*map(int, parts))
    found = parser.parse("/".join(parts), default=_EPOCH)
    if found.year != int(year) or found.time() != time():
        raise ValueError
    return _month(found) if len(parts) == 2 else _day(found)


def _month_name(word: str) -> str:
    [name] = [name for name in calendar.month_name[1:] if name.lower().startswith(word)]
    return name


def _check_order(first: int, second: int, year: int) -> None:
    if first != second and 1 <= first <= 12 and 1 <= second <= 12:
        one, other = date(year, second, first), date(year, first, second)
        raise UnclearError(
            f"is ambiguous: write {one} for {first} {one:%B}, or {other} for {second} {other:%B}"
        )


def _day(start: datetime) -> Span:
    return Span(start, start + _DAY)


def _month(within: datetime) -> Span:
    start = within.replace(day=1)
    return Span(start, start + relativedelta(months=1))
