"""Which usernames a reader would take for one another, by Unicode's table of confusables.

Skeletons are stored. After a change to them, a migration must set the stored ones to null.
"""

import re
import unicodedata
from functools import cache

from confusable_homoglyphs.confusables import confusables_data  # type: ignore[import-untyped]

# Variation selectors and the like: marks by category, which draw nothing of their own.
INVISIBLE_MARK = re.compile("[\u034f\u17b4\u17b5\u180b-\u180f\ufe00-\ufe0f\U000e0100-\U000e01ef]")

_DOT_ABOVE = "\u0307"
_LEFT_TO_RIGHT = "\u200e"  # the table wraps right-to-left letters in it


def skeletons(username: str) -> tuple[str, str]:
    """Two usernames look alike if they share one.

    One is of the username as written, and one of it in lower case, since a capital has other twins
    than its small letter. A single skeleton for both would make "kai" and "kal" one, through "I".
    """
    return _skeleton(username), _skeleton(username.casefold())


def _skeleton(text: str) -> str:
    visible = INVISIBLE_MARK.sub("", unicodedata.normalize("NFKD", text))
    prototypes = _prototypes()
    drawn = ""
    for character in visible.translate(prototypes).lower().translate(prototypes):
        is_repeated_mark = unicodedata.combining(character) and drawn.endswith(character)
        is_second_dot = character == _DOT_ABOVE and drawn.endswith(("i", "j"))
        if not is_repeated_mark and not is_second_dot:
            drawn += character
    return drawn


@cache
def _prototypes() -> dict[int, str]:
    """From each character to the plainest that looks like it."""
    twins = {
        key.strip(_LEFT_TO_RIGHT): {twin["c"].strip(_LEFT_TO_RIGHT) for twin in listed}
        for key, listed in confusables_data.items()
    }
    prototypes: dict[int, str] = {}
    # The table is made of stars, so the entry with the most twins lists its whole group.
    for centre in sorted(twins, key=lambda key: -len(twins[key])):
        group = [text for text in (centre, *twins[centre]) if len(text) == 1]
        plainest = min(group, key=_plainness, default="")
        for character in group:
            prototypes.setdefault(ord(character), plainest)
    return prototypes


def _plainness(character: str) -> tuple[bool, bool, str]:
    return not "a" <= character <= "z", not "A" <= character <= "Z", character
