"""Training has its own fast copy of the rules and of the house's inputs. These hold it true."""

import numpy as np
import pytest

from cardclash_engine.card_clash import CARD_CLASH as GAME
from cardclash_engine.card_clash.cards import Card, Rank
from cardclash_engine.card_clash.house import house_v1
from cardclash_engine.card_clash.house.inputs import read_view
from cardclash_engine.card_clash.house.network import ONE, Network
from cardclash_engine.card_clash.house.policy import TrainedPolicy
from cardclash_engine.card_clash.model import Deal, Mode, Pick, Setup
from cardclash_engine.card_clash.rules import legal_picks
from cardclash_lab.card_clash.simulation import simulate
from cardclash_lab.card_clash.training.batch import Batch
from cardclash_lab.card_clash.training.inputs import policy_inputs
from cardclash_lab.card_clash.training.learner import Learner
from cardclash_lab.card_clash.training.model import Model
from tests.engine.card_clash.positions import play


def as_pick(number):
    return Pick(int(number) // 2, bool(number % 2))


@pytest.mark.parametrize("mode", Mode)
def test_a_batch_plays_and_sees_as_the_engine_does(mode):
    rng = np.random.default_rng(0)
    batch = Batch(mode, 80, rng)
    deals = [Deal(tuple(Card(Rank(kind + 2), "") for kind in deck)) for deck in batch.deck]
    states = {row: GAME.begin(Setup(mode), deal) for row, deal in enumerate(deals)}
    while states:
        legal = batch.legal()
        inputs = [policy_inputs(batch, seat) * ONE for seat in (0, 1)]
        picks = (rng.random(legal.shape) * legal).argmax(axis=2)
        over = batch.play(picks)
        for row, state in list(states.items()):
            for seat in (0, 1):
                view = GAME.view(state, seat)
                assert inputs[seat][row].tolist() == read_view(view)
                assert list(map(as_pick, np.flatnonzero(legal[row, seat]))) == legal_picks(view)
            states[row] = state = play(state, *map(as_pick, picks[row]))
            assert batch.lead[row] == state.score[0] - state.score[1]
            assert over[row] == (GAME.result(state) is not None)
            if over[row]:
                del states[row]
    assert batch.clash[0] > 16, "no match reached sudden death"


@pytest.mark.parametrize("mode", Mode)
def test_the_integer_network_agrees_with_the_trained_one(mode):
    weights = house_v1.weights[mode]
    inputs = policy_inputs(Batch(mode, 20, np.random.default_rng(0)), 0)
    network = Network(weights)
    exact = np.array([network((row * ONE).astype(int).tolist()) for row in inputs]) / ONE
    assert exact == pytest.approx(Model.from_weights(weights).forward(inputs)[-1], abs=0.1)


def test_the_search_finds_the_hole_in_a_policy_that_has_one():
    untrained = Learner(Mode.REVEALED, seed=0).policy.to_weights()
    learner = Learner(Mode.REVEALED, seed=1, opponent=untrained, start=untrained)
    for step in range(250):
        learner.step(step / 250)
    found, victim = (
        TrainedPolicy({Mode.REVEALED: w}) for w in (learner.policy.to_weights(), untrained)
    )
    assert simulate(found, victim, Mode.REVEALED, 300, seed=0, jobs=1).win_rates[0].low > 0.6
