"""What is wrong with a card set or a deck, in words for the person who wrote it."""

import json
import unicodedata
from collections.abc import Iterable, Mapping
from typing import NamedTuple

MAX_PROBLEMS = 200

_MAX_QUOTED_CHARS = 50


class Problem(NamedTuple):
    cause: str
    line: int | None = None  # from 1
    subject: str | None = None  # such as 'card "shorty"'

    def __str__(self) -> str:
        place = ", ".join(filter(None, (f"line {self.line}" if self.line else None, self.subject)))
        return f"{place}: {self.cause}" if place else self.cause


class Invalid(Exception):
    """A card set or a deck breaks the rules. `problems` holds every way in which it does."""

    def __init__(self, problems: Iterable[Problem]) -> None:
        found = list(problems)
        if len(found) > MAX_PROBLEMS:
            found[MAX_PROBLEMS:] = [Problem(f"and {len(found) - MAX_PROBLEMS} more problems")]
        self.problems = tuple(found)
        super().__init__(self.problems)

    def __str__(self) -> str:
        return "; ".join(map(str, self.problems))


def quote(value: object) -> str:
    """A value from the input, short enough for a message."""
    try:
        text = json.dumps(value, ensure_ascii=False, default=str)
    except (ValueError, RecursionError):  # a number or a nesting that is too large to print
        return "…"
    return text if len(text) <= _MAX_QUOTED_CHARS else text[:_MAX_QUOTED_CHARS] + "…"


def fold(name: str) -> str:
    """A name without the case, spacing, punctuation and accents that people type differently."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", name).casefold()))


def nearest(name: str, spellings: Mapping[str, str]) -> str | None:
    """The likeliest of `spellings`, whose keys are folded, for a mistyped or shortened name."""
    from rapidfuzz import fuzz, process

    folded = fold(name)[:_MAX_QUOTED_CHARS]
    if close := process.extractOne(folded, list(spellings), scorer=fuzz.ratio, score_cutoff=60):
        return spellings[close[0]]
    return next((spellings[key] for key in spellings if len(folded) > 3 and folded in key), None)


def suggestion(name: str, spellings: Mapping[str, str]) -> str:
    """The end of a message about an unknown name; empty if nothing is near."""
    found = nearest(name, spellings)
    return f"; did you mean {quote(found)}?" if found else ""
