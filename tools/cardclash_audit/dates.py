"""Dates and periods as people type them. All is UTC unless an offset says otherwise."""

import calendar
import re
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from cardclash_cards.textfile import InputError
from cardclash_proto.v1.admin_pb2 import Period

_MONTHS = [name.lower() for name in calendar.month_name[1:]]
_UNITS = {"m": "minutes", "h": "hours", "d": "days", "w": "weeks"}
_AGO = re.compile(r"([0-9]{1,5}) ?(m|min|minutes?|h|hours?|d|days?|w|weeks?) ago")
_TIME = re.compile(
    r"(?:^|[ t])(?:at )?(?P<hour>[0-9]{1,2})"
    r"(?::(?P<minute>[0-9]{2})(?::(?P<second>[0-9]{2}(?:[.,][0-9]+)?))?|(?= ?[ap]m))"
    r" ?(?P<half>[ap]m)? ?(?:z|utc|gmt)? ?(?:(?P<zone>[+-][0-9]{2}):?(?P<zone_minute>[0-9]{2})?)?$"
)
_EXAMPLES = "write it like 2026-03-01, 1 March 2026, 2026-03-01T14:30 or yesterday"


class Span(NamedTuple):
    """What a text names: a month, a day, or an instant, which has no length."""

    start: datetime
    end: datetime


def read_period(start: str | None, end: str | None, during: str | None = None) -> Period:
    """Half open: `end` is the first moment after it."""
    now = datetime.now(UTC)
    if during is not None:
        if start is not None or end is not None:
            raise InputError("give either --during, or --from and --to")
        first, last = read_span(during, now, "--during")
        if first == last:
            raise InputError(f"--during: {during!r} is a moment; name a day or a month")
        return Period(from_ms=_ms(first), to_ms=_ms(last))
    period = Period()
    if start is not None:
        period.from_ms = _ms(read_span(start, now, "--from").start)
    if end is not None:
        period.to_ms = _ms(read_span(end, now, "--to").start)
        first_text, last_text = iso(period.from_ms), iso(period.to_ms)
        if period.to_ms < period.from_ms:
            raise InputError(
                f"the period is reversed: --from {first_text} is after --to {last_text}"
            )
        if period.to_ms == period.from_ms:
            raise InputError(
                f"the period is empty: --to {last_text} is the first moment after it; "
                "for one whole day use --during"
            )
    return period


def read_span(typed: str, now: datetime, option: str) -> Span:
    try:
        span = _span(" ".join(typed.lower().split()), now)
    except InputError as error:
        raise InputError(f"{option}: {typed!r} is ambiguous: {error}") from None
    except (ValueError, OverflowError):
        raise InputError(f"{option}: {typed!r} is not a date; {_EXAMPLES}") from None
    if not 1970 <= span.start.year < 3000:
        raise InputError(f"{option}: {typed!r} is not between 1970 and 2999")
    return span


def iso(at_ms: int) -> str:
    try:
        moment = datetime.fromtimestamp(0, UTC) + timedelta(milliseconds=at_ms)
    except OverflowError:  # only an edited file has such a time
        return f"{at_ms} ms"
    text = moment.isoformat(timespec="milliseconds" if at_ms % 1000 else "seconds")
    return text.replace("+00:00", "Z")


def _ms(moment: datetime) -> int:
    return round(moment.timestamp() * 1000)


def _span(text: str, now: datetime) -> Span:
    if ago := _AGO.fullmatch(text):
        now -= timedelta(**{_UNITS[ago[2][0]]: int(ago[1])})
    if ago or text == "now":
        return Span(now, now)
    if time := _TIME.search(text):
        day = _days(text[: time.start()].strip(" ,") or "today", now)
        if day.end - day.start != timedelta(days=1):
            raise ValueError
        moment = day.start + _time_of_day(time)
        return Span(moment, moment)
    return _days(text, now)


def _time_of_day(time: re.Match[str]) -> timedelta:
    hour, minute = int(time["hour"]), int(time["minute"] or 0)
    second = float((time["second"] or "0").replace(",", "."))
    if minute > 59 or second >= 60 or hour > (12 if time["half"] else 23):
        raise ValueError
    if time["half"]:
        hour = hour % 12 + 12 * (time["half"] == "pm")
    zone = time["zone"] or "+00"
    offset = timedelta(hours=int(zone), minutes=int(zone[0] + (time["zone_minute"] or "0")))
    return timedelta(hours=hour, minutes=minute, seconds=second) - offset


def _days(text: str, now: datetime) -> Span:
    if text in ("yesterday", "today", "tomorrow"):
        day = now + timedelta(days=("yesterday", "today", "tomorrow").index(text) - 1)
        return _day(day.year, day.month, day.day)
    if text in ("this month", "last month"):
        day = now - timedelta(days=now.day if text == "last month" else 0)
        return _month(day.year, day.month)
    if re.fullmatch("[0-9]{8}", text):
        return _day(int(text[:4]), int(text[4:6]), int(text[6:]))
    parts = re.split(r"[-/., ]+", re.sub(r"(?<=[0-9])(st|nd|rd|th)\b( of\b)?", "", text).strip("."))
    named = [_month_number(part) for part in parts if not part.isdecimal()]
    years = [int(part) for part in parts if part.isdecimal() and len(part) == 4]
    small = [int(part) for part in parts if part.isdecimal() and len(part) <= 2]
    if not years and 2 <= len(parts) == len(named + small) <= 3:
        raise InputError("it needs a year of four digits")
    [year] = years
    if len(named) > 1 or len(parts) != 1 + len(named + small):
        raise ValueError
    if len(parts) == 2:
        return _month(year, *named, *small)
    month, day_number = named + small
    if not named and len(parts[0]) != 4:
        month, day_number = _either_order(year, month, day_number)
    return _day(year, month, day_number)


def _either_order(year: int, first: int, second: int) -> tuple[int, int]:
    """The month and the day, of two numbers that stand before the year."""
    if first != second and 1 <= first <= 12 and 1 <= second <= 12:
        raise InputError(
            f"write {year}-{second:02}-{first:02} for {first} {calendar.month_name[second]}, "
            f"or {year}-{first:02}-{second:02} for {second} {calendar.month_name[first]}"
        )
    return min(first, second), max(first, second)


def _month_number(word: str) -> int:
    [number] = [n for n, name in enumerate(_MONTHS, 1) if name.startswith(word)]
    return number


def _day(year: int, month: int, day: int) -> Span:
    start = datetime(year, month, day, tzinfo=UTC)
    return Span(start, start + timedelta(days=1))


def _month(year: int, month: int) -> Span:
    last_day = calendar.monthrange(year, month)[1]
    return Span(_day(year, month, 1).start, _day(year, month, last_day).end)
