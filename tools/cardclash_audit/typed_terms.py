"""A tournament's start, interval and split of prizes, as someone typed them."""

import re
import unicodedata
from datetime import datetime, timedelta

from cardclash_audit.dates import MAX_DATE_CHARS, read_span
from cardclash_cards.textfile import InputError
from cardclash_runtime.periods import in_words

_UNITS = {
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), timedelta(seconds=1)),
    **dict.fromkeys(("m", "min", "mins", "minute", "minutes"), timedelta(minutes=1)),
    **dict.fromkeys(("h", "hr", "hrs", "hour", "hours", "hourly"), timedelta(hours=1)),
    **dict.fromkeys(("d", "day", "days", "daily"), timedelta(days=1)),
    **dict.fromkeys(("w", "week", "weeks", "weekly"), timedelta(weeks=1)),
}
_PART = re.compile(r"(?:([0-9]{1,6}(?:\.[0-9]{1,2})?) ?|an? )?([a-z]+)")
_YEAR = timedelta(days=365)


def read_start(typed: str, now: datetime, option: str) -> datetime:
    if (text := _plain(typed, option)).startswith(("in ", "+")):
        wait = _length(text.removeprefix("in ").removeprefix("+"), typed, option)
        start = now + min(wait, 2 * _YEAR)  # or the date could overflow
    else:
        start, end = read_span(typed, now, option)
        if start != end:
            example = f"{start:%Y-%m-%d} 19:30"
            raise InputError(f"{option}: {typed!r} has no time of day; write it like {example}")
    if start <= now:
        raise InputError(
            f"{option}: {typed!r} is {in_words(start)}, which is not in the future; "
            "write it like 'tomorrow 19:30' or 'in 2 hours'"
        )
    if start > now + _YEAR:
        raise InputError(f"{option}: {typed!r} is more than a year away")
    return start


def read_interval(typed: str, option: str) -> timedelta:
    length = _length(_plain(typed, option).removeprefix("every "), typed, option)
    if not timedelta(minutes=1) <= length <= _YEAR:
        raise InputError(f"{option}: {typed!r} is not between a minute and a year")
    return length


def _length(text: str, typed: str, option: str) -> timedelta:
    if re.search(r"month|year", text):
        raise InputError(f"{option}: months and years differ in length; write it like '4 weeks'")
    if re.fullmatch(r"[0-9.,]+", text):
        raise InputError(f"{option}: {typed!r} needs a unit, like {text}m, {text}h or {text}d")
    text = re.sub(r",? and |, ", " ", text)
    parts = _PART.findall(text)
    is_all_read = parts and not _PART.sub("", text).strip()
    if not is_all_read or any(unit not in _UNITS for _, unit in parts):
        raise InputError(
            f"{option}: {typed!r} is not a length of time; write it like 90m, '2 hours' or 1d"
        )
    return sum((float(count or 1) * _UNITS[unit] for count, unit in parts), timedelta())


def read_split(typed: str, option: str) -> list[int]:
    """Whether the parts make a split is for the tournament's rules to say."""
    text = _plain(typed, option).replace("%", " ").strip()
    parts = re.split(r" ?[,/:;+–-] ?| ", " ".join(text.split()))
    if not all(re.fullmatch(r"[0-9]{1,3}", part) for part in parts):
        raise InputError(
            f"{option}: {typed!r} is not a list of whole percentages; write it like 70/30"
        )
    return list(map(int, parts))


def interval_in_words(seconds: int) -> str:
    """As `read_interval` takes it back."""
    words = []
    for unit in ("w", "d", "h", "m", "s"):
        count, seconds = divmod(seconds, round(_UNITS[unit].total_seconds()))
        words += [f"{count}{unit}"] * bool(count)
    return " ".join(words)


def _plain(typed: str, option: str) -> str:
    if len(typed) > MAX_DATE_CHARS:
        raise InputError(f"{option} may have at most {MAX_DATE_CHARS} characters")
    return " ".join(unicodedata.normalize("NFKC", typed).lower().split())
