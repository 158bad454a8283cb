"""Whole numbers as people type them, and as the commands print them."""

import re
import unicodedata

from pydantic import BeforeValidator
from pydantic_core import PydanticCustomError

MAX_COINS = 10**12
MAX_FEE = 10**9

_MAX_CHARS = 100
_PLAIN = re.compile(r"(?P<digits>[+-]?\d+(?:_\d+)*)(?:\.0+)?")
_GROUPED = re.compile(
    r"(?P<digits>[+-]?[1-9]\d{0,2}(?P<mark>[,.'’ ])\d{3}(?:(?P=mark)\d{3})*)"
    r"(?:(?!(?P=mark))[.,]00?)?"
)
# Much of the world groups thousands with the point that the rest puts before a fraction.
_EITHER = re.compile(r"([+-]?[1-9]\d{0,2})\.(\d{3})")


def whole_number(typed: object) -> object:
    """The number that a text means. Raises ValueError unless there is exactly one."""
    if not isinstance(typed, str):  # an option's default
        return typed
    text = unicodedata.normalize("NFKC", typed).strip()
    if len(text) > _MAX_CHARS:
        raise _refusal(f"a number may have at most {_MAX_CHARS} characters")
    if either := _EITHER.fullmatch(text):
        small = text.rstrip("0").rstrip(".")
        raise _refusal(
            f"{typed!r} could be {small} or {either[1]}{either[2]}; write it without the point"
        )
    if number := _PLAIN.fullmatch(text) or _GROUPED.fullmatch(text):
        return int(re.sub(r"[^\d+-]", "", number["digits"]))
    raise _refusal(f"{typed!r} is not a whole number; write it like 2500 or 2,500")


def _refusal(cause: str) -> ValueError:
    """One that is shown without pydantic's "Value error" before it."""
    return PydanticCustomError("whole_number", "{cause}", {"cause": cause})


# Put it in the annotation of every amount. A bare `int` reads 10.000 as 10.
AS_TYPED = BeforeValidator(whole_number)
