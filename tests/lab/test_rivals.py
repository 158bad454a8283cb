import pytest
from hypothesis import given, settings

from cardclash_engine.card_clash import CARD_CLASH as GAME
from cardclash_engine.card_clash.model import Mode, Pick
from cardclash_engine.randomness import RandomStream
from cardclash_lab.card_clash.simulation import POLICIES, simulate
from tests.engine.card_clash.positions import KEY, holding, level, matches


def pick(name, hand, clash=1):
    state = holding(level(clash - 1), hand, "3C 3D 3H 3S")
    return POLICIES[name](GAME.view(state, 0), RandomStream(KEY, "bot"))


def test_strongest_and_weakest_boost_whenever_they_can():
    assert pick("strongest", "9C KC 4C 7C") == Pick(1, boost=True)
    assert pick("strongest", "9C KC AC 7C") == Pick(2)
    assert pick("weakest", "9C KC 4C 7C") == Pick(2, boost=True)


@pytest.mark.parametrize("name", ["saver", "counter"])
def test_the_best_card_is_kept_for_the_doubled_clash(name):
    assert pick(name, "9C KC 4C 7C", clash=4) == Pick(0, boost=True)
    assert pick(name, "9C KC 4C 7C", clash=5) == Pick(1, boost=True)


def test_twos_holds_a_2_for_the_doubled_clash():
    assert pick("twos", "9C KC 2C 7C", clash=4).slot != 2
    assert pick("twos", "9C KC 2C 7C", clash=5) == Pick(2)


@settings(max_examples=25, derandomize=True, deadline=None, database=None)
@given(matches())
def test_every_policy_has_a_legal_pick_in_every_position(match):
    for state in match[1][:-1]:
        for name, policy in POLICIES.items():
            move = policy(GAME.view(state, 1), RandomStream(KEY, name))
            assert GAME.check(state, 1, move) is None, name


@pytest.mark.parametrize("name", ["random", "strongest", "weakest", "saver", "twos", "counter"])
def test_the_house_wins_most_matches_in_revealed_against(name):
    tally = simulate(POLICIES["house"], POLICIES[name], Mode.REVEALED, 300, seed=0, jobs=1)
    assert tally.wins > tally.losses


def test_in_blind_the_houses_boosts_beat_a_seat_that_uses_none():
    tally = simulate(POLICIES["house"], POLICIES["easy"], Mode.BLIND, 300, seed=0, jobs=1)
    assert tally.win_rates[0].low > 0.6
