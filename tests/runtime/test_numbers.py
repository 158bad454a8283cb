import random

import pytest

from cardclash_runtime.numbers import whole_number
from cardclash_stack.settings import Settings
from tests.audit.running import offline

WHY = "--reason", "a test", "--key", "k"


@pytest.mark.parametrize(
    "typed",
    ["10000", " +10000 ", "10,000", "10 000", "10\u202f000", "10'000", "10_000", "10000.0"],
)
@pytest.mark.parametrize("sign", [1, -1])
def test_an_amount_is_read_as_people_group_it(typed, sign):
    assert whole_number(typed if sign > 0 else "-" + typed.strip(" +")) == sign * 10_000


@pytest.mark.parametrize(
    "typed", ["10,00", "1,0000", "10.5", "1,000.000", "0,100", "10k", "1e3", ""]
)
def test_what_is_no_whole_number_is_refused(typed):
    with pytest.raises(ValueError, match="is not a whole number"):
        whole_number(typed)


def test_any_amount_reads_back_as_it_is_printed_and_is_never_read_as_another():
    rng = random.Random(1)
    for _ in range(300):
        amount = rng.randrange(1000) * 10 ** rng.randrange(10)
        assert whole_number(f"{amount:,}") == whole_number(f"{amount:,.2f}") == amount
        with_points = f"{amount:,}".replace(",", ".")
        if with_points.count(".") == 1:
            with pytest.raises(ValueError, match=f"or {amount};"):
                whole_number(with_points)
        else:
            assert whole_number(with_points) == amount


@pytest.mark.parametrize(
    "command",
    [
        ("admin", "credit", *WHY, "ana"),
        ("admin", "debit", *WHY, "ana"),
        ("admin", "fund-house", *WHY),
        ("admin", "pause", "--fee"),
        ("admin", "stuck", "--older-than"),
        ("audit", "find", "--limit"),
        ("demo", "--fee"),
        ("bench", "--fee"),
        ("simulate", "card-clash", "--matches"),
        ("simulate", "clash-cardz", "--matches"),
    ],
    ids=" ".join,
)
def test_a_point_that_may_group_thousands_is_refused_with_both_readings(command):
    said = offline.run(*command, "10.000", code=2).stderr
    assert "'10.000' could be 10 or 10000" in " ".join(said.replace("│", " ").split())


def test_a_grouped_number_reaches_its_command_and_its_range_still_holds():
    simulate = "simulate", "card-clash", "random", "random", "--jobs", 1, "--matches"
    assert offline.json(*simulate, 1, "--seed", "1,000")["seed"] == 1000
    assert "10000000" in offline.run(*simulate, "10,000,001", code=2).stderr


def test_a_setting_reads_coins_the_same_way():
    assert Settings(welcome_grant="10,000").welcome_grant == 10_000
    with pytest.raises(ValueError, match="could be 10 or 10000"):
        Settings(house_grant="10.000")
