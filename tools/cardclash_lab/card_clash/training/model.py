"""The engine's network in floating point, with gradients."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Self

import numpy as np

from cardclash_engine.card_clash.house.network import ONE, parse_layers
from cardclash_lab.card_clash.training.batch import Floats

_MOMENTUM = 0.9
_VARIANCE_MEMORY = 0.995


class Model:
    """Each layer has a row per input and then the biases, as in the engine. It learns by Adam."""

    def __init__(self, layers: list[Floats]) -> None:
        self.layers = layers
        self._means = [np.zeros_like(layer) for layer in layers]
        self._squares = [np.zeros_like(layer) for layer in layers]
        self._updates = 0

    @classmethod
    def untrained(cls, widths: Sequence[int], rng: np.random.Generator) -> Self:
        layers = [
            rng.normal(0, inputs**-0.5, (inputs + 1, outputs)).astype(np.float32)
            for inputs, outputs in pairwise(widths)
        ]
        layers[-1] *= 0.1
        return cls(layers)

    @classmethod
    def from_weights(cls, weights: str) -> Self:
        return cls([np.array(rows, np.float32) / np.float32(ONE) for rows in parse_layers(weights)])

    def to_weights(self) -> str:
        return "\n\n".join(
            "\n".join(" ".join(map(str, row)) for row in np.rint(layer * ONE).astype(int))
            for layer in self.layers
        )

    def follow(self, leader: "Model", share: float) -> None:
        """Move this share of the way to another model's weights."""
        for layer, target in zip(self.layers, leader.layers, strict=True):
            layer += share * (target - layer)

    def forward(self, inputs: Floats) -> list[Floats]:
        """Every layer's values, from the inputs to the outputs."""
        values = [inputs]
        for layer in self.layers:
            value = values[-1] @ layer[:-1]
            value += layer[-1]
            if layer is not self.layers[-1]:
                np.maximum(value, 0, out=value)
            values.append(value)
        return values

    def climb(self, values: Sequence[Floats], slope: Floats, rate: float) -> None:
        """Step uphill, given a forward pass and the objective's slope at its outputs."""
        self._updates += 1
        rate *= (1 - _VARIANCE_MEMORY**self._updates) ** 0.5 / (1 - _MOMENTUM**self._updates)
        for index in reversed(range(len(self.layers))):
            layer, mean, square = self.layers[index], self._means[index], self._squares[index]
            gradient = np.vstack([values[index].T @ slope, slope.sum(axis=0)])
            if index:
                slope = (slope @ layer[:-1].T) * (values[index] > 0)
            mean += (1 - _MOMENTUM) * (gradient - mean)
            # The floors keep idle weights out of the subnormal range, which is very slow.
            mean[np.abs(mean) < 1e-20] = 0
            square += (1 - _VARIANCE_MEMORY) * (gradient * gradient + 1e-12 - square)
            layer += rate * mean / np.sqrt(square)
