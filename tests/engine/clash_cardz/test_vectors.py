import json
from pathlib import Path

import pytest

from cardclash_lab.scenario_file import run_scenario

VECTORS = [
    json.loads(line)
    for name in ("examples", "random")
    for line in (Path(__file__).parents[2] / f"vectors/clash-cardz-{name}.jsonl")
    .read_text("utf-8")
    .splitlines()
]


@pytest.mark.parametrize("vector", VECTORS, ids=lambda vector: vector["name"])
def test_the_rules_give_the_expected_outcome(vector):
    assert run_scenario(vector) == vector["expect"]
