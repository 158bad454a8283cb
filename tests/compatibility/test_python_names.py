"""A program written for a release's SDK, engine, log or cards library still runs."""

import json
from dataclasses import make_dataclass
from pathlib import Path

import pytest

from tests.compatibility.python_names import LIBRARIES, breaks, describe, find

LINES = Path(__file__).with_name("names-0.1.0.jsonl").read_text().splitlines()
RELEASED = {one["name"]: one for one in map(json.loads, LINES)}


def broken(path):
    try:
        thing = find(path)
    except (ImportError, AttributeError):
        return [f"{path} is gone"]
    return [f"{path}: {why}" for why in breaks(RELEASED[path], describe(thing))]


@pytest.mark.parametrize("library", LIBRARIES)
def test_every_released_name_is_where_it_was_and_takes_the_same_calls(library):
    paths = [path for path in RELEASED if path.split(":")[0].split(".")[0] == library]
    assert paths
    assert [why for path in paths for why in broken(path)] == []


def released(seat, turn=1, *, boost=False): ...


@pytest.mark.parametrize(
    ("current", "is_kept"),
    [
        (lambda seat, turn=1, more=0, *, other=0, boost=False: None, True),
        (lambda place, turn=1, *, boost=False: None, False),
        (lambda seat, more=0, turn=1, *, boost=False: None, False),
        (lambda seat, turn=2, *, boost=False: None, False),
        (lambda seat, turn=1: None, False),
        (lambda seat, turn=1, *, boost=False, other: None, False),
    ],
)
def test_only_a_new_optional_parameter_keeps_a_signature(current, is_kept):
    assert (not any(breaks(describe(released), describe(current)))) is is_kept


def test_a_lost_field_is_noticed():
    smaller = make_dataclass("Fairness", ["problems", "entropy_in_key"])
    smaller.__module__ = "cardclash"
    found = set(breaks(RELEASED["cardclash:Fairness"], describe(smaller)))
    assert found == {"parameter dealt has changed", "dealt is gone", "ok is gone"}
