"""Policy-gradient training, against itself or against a fixed policy.

A critic that sees both hands learns seat 0's chance of winning after a clash. At each clash it
prices every pick that a seat could have made against the other's real one, and the policy, which
sees only its own view, moves towards the better picks. A bonus for entropy keeps it mixed.
"""

from math import cos, log, pi

import numpy as np

from cardclash_engine.card_clash.house.inputs import RANKS
from cardclash_engine.card_clash.model import Mode
from cardclash_lab.card_clash.training.batch import (
    PICK_BOOST,
    PICK_SLOT,
    Batch,
    Flags,
    Floats,
    Ints,
)
from cardclash_lab.card_clash.training.inputs import critic_inputs, policy_inputs
from cardclash_lab.card_clash.training.model import Model

MATCHES_AT_ONCE = 512

_OUTPUTS = 2 * (RANKS + 1)
_POLICY_WIDTHS = {Mode.REVEALED: (96, 48), Mode.BLIND: (24, 16)}
_CRITIC_WIDTHS = (64, 32)
_LEARNING_RATE = 0.003
# The share of the run in which only the critic learns.
_WARM_UP = 0.04
# What a nat of entropy is worth in chance of winning, at the start and at the end of a run.
_ENTROPY_BONUS = {"self": (0.015, 0.0015), "opponent": (0.01, 0.0002)}
# Self-play left alone circles for ever, as in rock-paper-scissors. A cost for straying from a
# running average of the policy's own past makes it spiral inwards.
_ANCHOR_PULL = 0.06
_ANCHOR_STEPS = 120


class Learner:
    def __init__(
        self, mode: Mode, seed: int, *, opponent: str | None = None, start: str | None = None
    ) -> None:
        """`opponent` and `start` are weights. Without an opponent the policy plays itself."""
        self._rng = rng = np.random.default_rng(seed)
        self._batch = batch = Batch(mode, MATCHES_AT_ONCE, rng)
        widths = (policy_inputs(batch, 0).shape[1], *_POLICY_WIDTHS[mode], _OUTPUTS)
        self.policy = Model.from_weights(start) if start else Model.untrained(widths, rng)
        self._opponent = Model.from_weights(opponent) if opponent else None
        self._anchor = Model.from_weights(self.policy.to_weights())
        shape = critic_inputs(batch, batch.rows, batch.boosts, batch.lead, batch.boosts).shape
        self._critic = Model.untrained((shape[1], *_CRITIC_WIDTHS, 1), rng)
        # Where each match stood after its last clash, and whether it has had one.
        self._before = np.zeros(shape, np.float32)
        self._under_way = np.zeros(MATCHES_AT_ONCE, np.bool_)

    def step(self, progress: float) -> None:
        """Play and learn from one clash of every match. `progress` runs from 0 to 1."""
        batch = self._batch
        rate = _LEARNING_RATE * (0.01 + 0.99 * (1 + cos(pi * progress)) / 2)
        models = (self.policy, self._opponent or self.policy)
        passes = [model.forward(policy_inputs(batch, seat)) for seat, model in enumerate(models)]
        outputs = 2 * batch.visible_hands()[..., PICK_SLOT] + PICK_BOOST
        chances = _chances([values[-1] for values in passes], outputs, batch.legal())
        picks = (chances / self._rng.exponential(size=chances.shape)).argmax(axis=2)

        prices, after = self._price_picks(picks)
        expected = (chances * prices).sum(axis=2)
        # Each seat's expectation cancels the luck of its own draw from its mixed strategy.
        target = expected.sum(axis=1) - prices[batch.rows, 0, picks[:, 0]]
        self._teach_critic(target, rate)
        if progress >= _WARM_UP:
            prices[:, 1] *= -1
            self._teach_policy(passes, outputs, chances, prices, rate, progress)

        over = batch.play(picks)
        # Early restarts spread the matches over all clashes, so that every step sees each.
        if progress < _WARM_UP / 2:
            over |= self._rng.random(len(over)) < 0.02
        batch.redeal(np.flatnonzero(over))
        self._before, self._under_way = after, ~over

    def _price_picks(self, picks: Ints) -> tuple[Floats, Floats]:
        """Seat 0's chance by match, seat and pick; and the critic's inputs for the real picks."""
        batch = self._batch
        legal = batch.legal()
        rows, seats, tried = np.nonzero(legal)
        pairs = picks[rows]
        pairs[np.arange(len(rows)), seats] = tried
        cards = batch.cards(rows, pairs)
        lead, boosts, over = batch.after(rows, cards)
        inputs = critic_inputs(batch, rows, cards, lead, boosts)
        guess = _sigmoid(self._critic.forward(inputs)[-1][:, 0])
        prices = np.zeros(legal.shape, np.float32)
        prices[legal] = np.where(over, (np.sign(lead) + 1) / 2, guess)
        return prices, inputs[(seats == 0) & (tried == picks[rows, 0])]

    def _teach_critic(self, target: Floats, rate: float) -> None:
        values = self._critic.forward(self._before)
        error = (target - _sigmoid(values[-1][:, 0])) * self._under_way
        self._critic.climb(values, error[:, None], rate)

    def _teach_policy(
        self,
        passes: list[list[Floats]],
        outputs: Ints,
        chances: Floats,
        prices: Floats,
        rate: float,
        progress: float,
    ) -> None:
        first, last = _ENTROPY_BONUS["opponent" if self._opponent else "self"]
        bonus = first * (last / first) ** progress
        gain = prices - bonus * np.log(chances + 1e-12)
        if not self._opponent:
            self._anchor.follow(self.policy, 1 / _ANCHOR_STEPS)
            likings = [self._anchor.forward(values[0])[-1] for values in passes]
            anchored = _chances(likings, outputs, self._batch.legal())
            gain -= _ANCHOR_PULL * np.log((chances + 1e-12) / (anchored + 1e-12))
        slope = chances * (gain - (chances * gain).sum(axis=2, keepdims=True))
        seats = (0,) if self._opponent else (0, 1)
        by_output = np.zeros((len(seats), MATCHES_AT_ONCE, _OUTPUTS), np.float32)
        for seat in seats:
            for pick in range(outputs.shape[2]):
                by_output[seat, self._batch.rows, outputs[:, seat, pick]] += slope[:, seat, pick]
        values = [np.vstack(layer) for layer in zip(*passes[: len(seats)], strict=True)]
        self.policy.climb(values, by_output.reshape(-1, _OUTPUTS), rate)


def _chances(likings: list[Floats], outputs: Ints, legal: Flags) -> Floats:
    """The engine's rule: one more point of liking makes a pick twice as likely."""
    liking = np.where(legal, np.take_along_axis(np.stack(likings, axis=1), outputs, 2), -np.inf)
    gap = liking - liking.max(axis=-1, keepdims=True)
    weights = np.exp(np.maximum(gap, -30) * log(2)) * legal
    chances: Floats = weights / weights.sum(axis=-1, keepdims=True)
    return chances


def _sigmoid(values: Floats) -> Floats:
    chance: Floats = (1 + np.tanh(values / 2)) / 2
    return chance
