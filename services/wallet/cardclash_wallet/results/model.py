"""Adds up days into the periods that a player is shown. Coins count on the day that they moved."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta

DAYS = 7
WEEKS = 8


@dataclass(frozen=True, slots=True)
class Result:
    first_day: date
    matches: int
    fees: int
    net: int
    entries: int = 0  # coins, less those handed back


def first_day_shown(today: date) -> date:
    return _monday_of(today) - timedelta(weeks=WEEKS - 1)


def by_day(days: Sequence[Result], today: date, known_from: date) -> list[Result]:
    return _periods(days, today, timedelta(days=1), DAYS, known_from)


def by_week(days: Sequence[Result], today: date, known_from: date) -> list[Result]:
    return _periods(days, _monday_of(today), timedelta(weeks=1), WEEKS, known_from)


def _monday_of(day: date) -> date:
    return day - timedelta(days=day.weekday())


def _periods(
    days: Sequence[Result], newest: date, length: timedelta, count: int, known_from: date
) -> list[Result]:
    """A period that is only partly known is left out, since its sum would mislead."""
    starts = (newest - n * length for n in range(count))
    return [
        _total(start, [day for day in days if start <= day.first_day < start + length])
        for start in starts
        if start >= known_from
    ]


def _total(start: date, days: Sequence[Result]) -> Result:
    return Result(
        start,
        sum(day.matches for day in days),
        sum(day.fees for day in days),
        sum(day.net for day in days),
        sum(day.entries for day in days),
    )
