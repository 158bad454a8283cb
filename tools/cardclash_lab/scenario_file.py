"""Runs a file of scenarios, each on the game that it names."""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterator

from cardclash_cards.textfile import MIB, InputError, display_name, read_text
from cardclash_lab.card_clash.scenario import run_card_clash
from cardclash_lab.clash_cardz.scenario import run_clash_cardz
from cardclash_lab.scenario import JsonObject, quote

MAX_FILE_BYTES = 256 * MIB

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
    text = read_text(path, max_bytes=MAX_FILE_BYTES)
    decoder = json.JSONDecoder(object_pairs_hook=_without_repeated_keys, parse_float=_number)
    start = _skip_gap(text, 0)
    if start == len(text):
        raise InputError(f"{name} holds no scenario")
    while start < len(text):
        try:
            scenario, end = _decode(decoder, text, start)
            outcome = run_scenario(scenario)
        except InputError as error:
            raise InputError(f"{name}, line {_line_at(text, start)}: {error}") from None
        yield outcome
        start = _skip_gap(text, end)


def run_scenario(scenario: object) -> JsonObject:
    if not isinstance(scenario, dict):
        raise InputError(f"a scenario should be a JSON object, not {quote(scenario)}")
    if "game" not in scenario:
        raise InputError("game: is missing")
    game = scenario["game"]
    if not isinstance(game, str) or game not in RUNNERS:
        raise InputError(f"game: should be {' or '.join(map(quote, RUNNERS))}, not {quote(game)}")
    return RUNNERS[game](scenario)


def _decode(decoder: json.JSONDecoder, text: str, start: int) -> tuple[object, int]:
    try:
        return decoder.raw_decode(text, start)
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        raise InputError(f"not JSON: {error.msg.removesuffix(' at')} at {place}") from None
    except (RecursionError, ValueError):
        raise InputError("the JSON is nested too deeply or has too long a number") from None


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


def _skip_gap(text: str, start: int) -> int:
    gap = _GAP.match(text, start)
    assert gap, "the pattern matches the empty string"
    return gap.end()


def _line_at(text: str, index: int) -> int:
    return text.count("\n", 0, index) + 1
