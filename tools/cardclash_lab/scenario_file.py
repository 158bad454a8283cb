"""Runs a file of scenarios, each on the game that it names."""

import io
import json
import re
from collections import Counter
from collections.abc import Callable, Iterator

from cardclash_cards.textfile import MIB, InputError, display_name, lines_of, opened, too_large
from cardclash_lab.card_clash.scenario import run_card_clash
from cardclash_lab.clash_cardz.scenario import run_clash_cardz
from cardclash_lab.scenario import JsonObject, quote

MAX_FILE_BYTES = 256 * MIB
# A scenario with the most cards and the longest decks, indented, takes about a third of each.
MAX_SCENARIO_CHARS = 4_000_000
MAX_SCENARIO_VALUES = 150_000

# From a scenario to its outcome. A runner raises InputError for a scenario that it cannot read.
RUNNERS: dict[str, Callable[[JsonObject], JsonObject]] = {
    "card-clash": run_card_clash,
    "clash-cardz": run_clash_cardz,
}

# The mark comes back mid-file when files that start with one are joined.
_GAP = re.compile(r"[\s\ufeff]*")


def run_file(path: str) -> Iterator[JsonObject]:
    """Each scenario's outcome in turn, until the end or the first that cannot be read."""
    name = display_name(path)
    with opened(path) as file, lines_of(file, name, max_chars=MAX_SCENARIO_CHARS) as pieces:
        window = _Window(pieces, name)
        if not window.find_scenario():
            raise InputError(f"{name} holds no scenario")
        while window.find_scenario():
            line = window.line
            try:
                outcome = run_scenario(window.take())
            except InputError as error:
                raise InputError(f"{name}, line {line}: {error}") from None
            yield outcome


def run_scenario(scenario: object) -> JsonObject:
    if not isinstance(scenario, dict):
        raise InputError(f"a scenario should be a JSON object, not {quote(scenario)}")
    if "game" not in scenario:
        raise InputError("game: is missing")
    game = scenario["game"]
    if not isinstance(game, str) or game not in RUNNERS:
        raise InputError(f"game: should be {' or '.join(map(quote, RUNNERS))}, not {quote(game)}")
    return RUNNERS[game](scenario)


class _Window:
    """The part of the file that is in memory: from the next scenario to beyond its limit."""

    def __init__(self, pieces: Iterator[str], name: str) -> None:
        self._pieces = pieces
        self._name = name
        self._decoder = json.JSONDecoder(
            object_pairs_hook=_without_repeated_keys, parse_float=_number
        )
        self._text = ""
        self._start = 0
        self._chars_read = 0
        self._is_whole = False
        self.line = 1

    def find_scenario(self) -> bool:
        """Moves to the next one's first character. False at the end of the file."""
        while True:
            gap = _GAP.match(self._text, self._start)
            assert gap, "the pattern matches the empty string"
            self._move_to(gap.end())
            if self._is_whole or len(self._text) - self._start > MAX_SCENARIO_CHARS:
                return self._start < len(self._text)
            self._refill()

    def take(self) -> object:
        text, start = self._text, self._start
        try:
            scenario, end = self._decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            is_cut = error.msg.startswith("Unterminated")
            _check_length((len(text) if is_cut else error.pos) - start)
            line = self.line + text.count("\n", start, error.pos)
            place = f"line {line}, column {error.colno}"
            raise InputError(f"not JSON: {error.msg.removesuffix(' at')} at {place}") from None
        except (RecursionError, ValueError):
            raise InputError("the JSON is nested too deeply or has too long a number") from None
        _check_length(end - start)
        if text.count(",", start, end) >= MAX_SCENARIO_VALUES:
            raise InputError(f"a scenario may hold at most {MAX_SCENARIO_VALUES:,} values")
        self._move_to(end)
        return scenario

    def _move_to(self, index: int) -> None:
        self.line += self._text.count("\n", self._start, index)
        self._start = index

    def _refill(self) -> None:
        text = io.StringIO()
        text.write(self._text[self._start :])
        for piece in self._pieces:
            self._chars_read += text.write(piece)
            if self._chars_read > MAX_FILE_BYTES:
                raise too_large(self._name, MAX_FILE_BYTES)
            if text.tell() > MAX_SCENARIO_CHARS * 5 // 4:
                break
        else:
            self._is_whole = True
        self._text, self._start = text.getvalue(), 0


def _check_length(chars: int) -> None:
    if chars > MAX_SCENARIO_CHARS:
        raise InputError(f"a scenario may take at most {MAX_SCENARIO_CHARS:,} characters")


def _number(text: str) -> float:
    """Some languages write every number with a point, so 2.0 is the integer 2."""
    number = float(text)
    return int(number) if number.is_integer() else number


def _without_repeated_keys(pairs: list[tuple[str, object]]) -> JsonObject:
    members = dict(pairs)
    if len(members) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise InputError(f"the key {quote(key)} is given more than once")
    return members
