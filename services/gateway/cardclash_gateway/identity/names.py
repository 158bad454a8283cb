"""The rules for names and usernames."""

import re
import secrets
import unicodedata
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import lru_cache

from confusable_homoglyphs.confusables import confusables_data  # type: ignore[import-untyped]

from cardclash_gateway.identity.look_alikes import INVISIBLE_MARK
from cardclash_log.views import HOUSE_NAME, PRACTICE_BOT_NAME
from cardclash_runtime.errors import ApiError
from cardclash_runtime.text import MAX_NAME_CHARS, is_invisible, tidy_name

_MIN_USERNAME_CHARS = 3
_STAND_INS = {
    "0": "o",
    "1": "li",
    "|": "li",
    "!": "li",
    "i": "l",
    "l": "i",
    "3": "e",
    "5": "s",
    "$": "s",
    "7": "t",
    "8": "b",
    "6": "b",
}


def guest_name() -> str:
    return f"Guest {1000 + secrets.randbelow(9000)}"


def is_guest_name(name: str) -> bool:
    return bool(re.fullmatch(r"Guest \d{4}", name))


def player_name() -> str:
    return f"Player {1000 + secrets.randbelow(9000)}"


def first_usable(given: Iterable[str], is_allowed: Callable[[str], bool] = bool) -> str | None:
    """Of names that were chosen elsewhere, under other rules. It mends what it can."""
    for text in given:
        # Providers fall back on the email address, which opponents must not see.
        if re.search(r"\S@\S+\.\w", text[: 8 * MAX_NAME_CHARS]):
            continue
        visible = "".join(c for c in text if c.isspace() or not is_invisible(c))
        spaced = " ".join(unicodedata.normalize("NFC", visible).split())
        with suppress(ApiError):
            if is_allowed(name := display_name(spaced[:MAX_NAME_CHARS])):
                return name
    return None


def display_name(typed: str) -> str:
    name = tidy_name(typed, "the name")
    shapes = [letters for c in unicodedata.normalize("NFKD", name) if (letters := looks_like(c))]
    # "House" alone is reserved, but not every name with a house in it.
    whole = any(
        len(shapes) == len(w) and _spells(shapes, w) for w in ("house", "housebot", "houseplayer")
    )
    if whole or any(_spells(shapes, label) for label in (HOUSE_NAME, PRACTICE_BOT_NAME)):
        raise ApiError("INVALID_NAME", "that name looks like the house's or Blib Bot's")
    return name


def _spells(shapes: list[frozenset[str]], label: str) -> bool:
    word = label.lower().replace(" ", "")
    return any(
        all(letter in shape for letter, shape in zip(word, shapes[start:], strict=False))
        for start in range(len(shapes) - len(word) + 1)
    )


@lru_cache(maxsize=4096)
def looks_like(character: str) -> frozenset[str]:
    """What a reader might take it for. Nothing, if it is a space, a mark or punctuation."""
    described = unicodedata.name(character, "").split(" WITH ")[0]
    # Such as LATIN LETTER SMALL CAPITAL B, and REGIONAL INDICATOR SYMBOL LETTER B.
    is_styled = ("LATIN" in described or "REGIONAL" in described) and described[-2] == " "
    if not (character.isalnum() or is_styled or character in _STAND_INS):
        return frozenset()
    forms = {character, character.lower(), character.upper()}
    forms |= {twin["c"] for form in forms for twin in confusables_data.get(form, ())}
    letters = {form.lower() for form in forms} | ({described[-1].lower()} if is_styled else set())
    return frozenset(letters.union(*(_STAND_INS.get(letter, "") for letter in letters)))


def username(typed: str) -> str:
    name = unicodedata.normalize("NFKC", typed).strip()
    legal = all(c.isalnum() or unicodedata.category(c)[0] == "M" or c in "_-." for c in name)
    if not legal or not _MIN_USERNAME_CHARS <= len(name) <= MAX_NAME_CHARS:
        raise ApiError(
            "INVALID_NAME",
            f"a username is {_MIN_USERNAME_CHARS} to {MAX_NAME_CHARS} letters, digits, _, - or .",
        )
    if mark := INVISIBLE_MARK.search(name):
        cause = f"the username has an invisible character, U+{ord(mark[0]):04X}"
        raise ApiError("INVALID_NAME", cause)
    return tidy_name(name, "the username")


def username_key(typed: str) -> str:
    return unicodedata.normalize("NFKC", typed).strip().casefold()
