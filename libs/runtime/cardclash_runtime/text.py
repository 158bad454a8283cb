"""Names that people type and others see."""

import unicodedata

from cardclash_runtime.errors import ApiError

MAX_NAME_CHARS = 32

# Persian and the Indic scripts are spelt with these, and emoji are built with them.
_JOINERS = "\u200c\u200d"
# Letters and symbols by category, which draw nothing.
_BLANKS = "\u115f\u1160\u3164\uffa0\u2800"


def is_invisible(character: str) -> bool:
    is_control = unicodedata.category(character) in ("Cc", "Cf", "Co", "Cs")
    return (is_control or character in _BLANKS) and character not in _JOINERS


def tidy_name(typed: str, what: str) -> str:
    """`typed` in one normal form with single spaces, if it is visible text of a fair length."""
    name = " ".join(unicodedata.normalize("NFC", typed).split())
    if len(name) > MAX_NAME_CHARS:
        raise ApiError("INVALID_NAME", f"{what} may have at most {MAX_NAME_CHARS} characters")
    for character in name:
        if is_invisible(character):
            cause = f"{what} has an invisible or control character, U+{ord(character):04X}"
            raise ApiError("INVALID_NAME", cause)
    if all(
        unicodedata.category(character)[0] in "MZ" or character in _JOINERS for character in name
    ):
        raise ApiError("INVALID_NAME", f"{what} is empty")
    return name
