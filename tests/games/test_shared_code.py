"""The code that all games share has no word of any one of them."""

import re
from fnmatch import fnmatch
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]

SHARED = [
    "clients/python",
    "libs/engine",
    "libs/link",
    "libs/log",
    "libs/runtime",
    "services",
    "tools/cardclash_audit",
    "tools/cardclash_bench",
    "tools/cardclash_demo",
]
MAY_NAME_A_GAME = [
    # Each game's own code, and the registries.
    "*/card_clash/*",
    "*/card_clash.py",
    "*/clash_cardz/*",
    "*/clash_cardz.py",
    "*/games/__init__.py",
    "*/games.py",
    # The API's enums, which list every game's members.
    "clients/python/cardclash/enums.py",
    "libs/engine/cardclash_engine/refusals.py",
    # Clash Cardz's card set and saved decks.
    "clients/python/cardclash/decks.py",
    "services/matchmaker/cardclash_matchmaker/decks/*",
    "services/matchmaker/cardclash_matchmaker/settings.py",
]
# These carry whatever deck a player brings to a match, for any game that has decks.
MAY_SAY_DECK = ["clients/python/cardclash/client.py", "services/gateway/*", "services/matchmaker/*"]

GAME_WORDS = r"boost\w*|blind|clash\w*|cardz|flip\w*|jokers?|upsets?|hp|lock(?:s|ed)? in"
DECK_WORDS = r"decks?"
# The product has the first game's name, and the API's field for a player's choice is `deck_id`.
NOT_GAME_WORDS = re.compile(r"cardclash|CARDCLASH|CardClashError|Card Clash (SDK|export)|deck_id")


def found(words, line):
    spaced = re.sub(r"_|(?<=[a-z])(?=[A-Z])", " ", NOT_GAME_WORDS.sub("", line))
    return re.findall(rf"\b(?:{words})\b", spaced.lower())


def is_in(name, patterns):
    return any(fnmatch(name, pattern) for pattern in patterns)


@pytest.mark.parametrize("folder", SHARED)
def test_shared_code_names_no_game(folder):
    names = [file.relative_to(ROOT).as_posix() for file in (ROOT / folder).rglob("*.py")]
    assert names
    offences = []
    for name in names:
        if not is_in(name, MAY_NAME_A_GAME):
            words = GAME_WORDS if is_in(name, MAY_SAY_DECK) else f"{GAME_WORDS}|{DECK_WORDS}"
            lines = enumerate((ROOT / name).read_text().splitlines(), 1)
            offences += [f"{name}:{n}: {word}" for n, line in lines for word in found(words, line)]
    assert offences == []


def test_a_word_is_found_however_it_is_written():
    line = "CardClashError(NO_BOOSTS_LEFT, LockIn, view.clash_cardz)  # cardclash blocks in Blind"
    assert found(GAME_WORDS, line) == ["boosts", "lock in", "clash", "cardz", "blind"]
