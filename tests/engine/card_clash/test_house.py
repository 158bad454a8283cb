import hashlib
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cardclash_engine.card_clash import CARD_CLASH as GAME
from cardclash_engine.card_clash.house import house_v1
from cardclash_engine.card_clash.house.network import PLACES, Network, parse_layers
from cardclash_engine.card_clash.model import Mode, Pick, Setup
from tests.engine.card_clash.positions import KEY, clash, holding, level, play

# Replays of old matches recompute these moves. Never update a digest: add a new version instead.
RELEASED = {
    ("house/1", Mode.REVEALED): "c1fc46e3fc80541d",
    ("house/1", Mode.BLIND): "ec3e4d6a422bcf4c",
    ("easy/1", Mode.REVEALED): "fceaca41fea715d0",
    ("easy/1", Mode.BLIND): "fceaca41fea715d0",
}
HOUSE_1_WEIGHTS = "1162f73166e66640"


def digest(value):
    return hashlib.sha256(repr(value).encode()).hexdigest()[:16]


def keys(count):
    return [number.to_bytes(32, "big") for number in range(count)]


def moves_of(policy, mode):
    """Its moves in 60 matches against itself, and in every clash of a draw."""
    moves = []
    for key in keys(60):
        state = GAME.begin(Setup(mode), GAME.deal(Setup(mode), key))
        while GAME.result(state) is None:
            picks = [GAME.bot_move(policy, state, state.clash, seat, key) for seat in (0, 1)]
            moves += picks
            state = play(state, *picks)
    for state in (level(after, mode) for after in range(25)):
        moves += [GAME.bot_move(policy, state, state.clash, 1, key) for key in keys(4)]
    return [tuple(move) for move in moves]


@pytest.mark.parametrize(("policy", "mode"), RELEASED)
def test_a_released_policy_never_changes_its_moves(policy, mode):
    assert digest(moves_of(policy, mode)) == RELEASED[policy, mode]


def test_house_1_never_changes_its_weights():
    assert digest([parse_layers(house_v1.weights[mode]) for mode in Mode]) == HOUSE_1_WEIGHTS


def test_every_policy_is_pinned():
    assert {policy for policy, _ in RELEASED} == set(GAME.bots)
    assert (GAME.strong_bot, GAME.easy_bot) == ("house/1", "easy/1")


def chances(state):
    odds = house_v1.odds(GAME.view(state, 0))
    return {pick: weight / sum(odds.values()) for pick, weight in odds.items()}


def test_the_house_mixes_its_picks_by_its_odds():
    state = holding(level(), "5C 8C 10C QC", "2C 2D 2H 2S")
    picks = Counter(GAME.bot_move("house/1", state, 1, 0, key) for key in keys(1000))
    assert max(picks.values()) < 700
    for pick, chance in chances(state).items():
        assert picks[pick] / 1000 == pytest.approx(chance, abs=0.05)


def test_in_sudden_death_the_house_boosts_its_best_card():
    setup = Setup(Mode.REVEALED)
    state = GAME.begin(setup, GAME.deal(setup, KEY))
    for number in range(14):
        state = play(state, Pick(number % 4), Pick(number % 4))
    state = clash("7C", "7D", state._replace(score=(70, 70)))
    state = holding(state, "4C 10C 6C 3C", "2C 2D 2H 2S")
    assert chances(state)[Pick(1, boost=True)] > 0.8


def test_in_blind_the_house_keeps_its_last_boost_for_the_doubled_clash():
    def chance_of_boost(after):
        state = level(after, Mode.BLIND)._replace(boosts=(1, 1))
        return sum(chance for pick, chance in chances(state).items() if pick.boost)

    assert chance_of_boost(3) < 0.1
    assert chance_of_boost(4) > 0.9


@settings(max_examples=100, derandomize=True, database=None)
@given(st.data())
def test_a_packed_layer_gives_what_plain_arithmetic_gives(data):
    three = st.lists(st.integers(-20_000, 20_000), min_size=3, max_size=3)
    *weights, biases = rows = data.draw(st.lists(three, min_size=4, max_size=4))
    inputs = data.draw(three)
    network = Network("\n".join(" ".join(map(str, row)) for row in rows))
    sums = [sum(x * row[j] for x, row in zip(inputs, weights, strict=True)) for j in range(3)]
    assert network(inputs) == [(s >> PLACES) + b for s, b in zip(sums, biases, strict=True)]


@pytest.mark.parametrize("mode", Mode)
def test_no_position_can_overflow_a_lane(mode):
    layers = parse_layers(house_v1.weights[mode])
    # The largest input is the count of a rank when it is nearly all that is left unseen.
    bounds = [27 << PLACES] * (len(layers[0]) - 1)
    for rows in layers:
        bounds = [
            sum(x * abs(w) for x, w in zip([*bounds, 1 << PLACES], column, strict=True))
            for column in zip(*rows, strict=True)
        ]
        assert max(bounds) < 2**63
        bounds = [(bound >> PLACES) + 1 for bound in bounds]
