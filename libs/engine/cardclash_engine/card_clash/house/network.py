"""A small neural network in integer arithmetic, so that every machine gets the same answer."""

import struct
from collections.abc import Sequence
from itertools import compress
from operator import mul

# Inputs, weights and outputs are fixed-point numbers with this many binary places.
PLACES = 8
ONE = 1 << PLACES

_LANE_BITS = 64
_LANE_ZERO = 1 << (_LANE_BITS - 1)

Rows = list[list[int]]


def parse_layers(text: str) -> list[Rows]:
    """Layers are separated by a blank line. Each has a row per input, then a row of biases."""
    return [
        [list(map(int, row.split())) for row in layer.splitlines()]
        for layer in text.strip().split("\n\n")
    ]


class Network:
    """Fully connected layers, with negative values cut to zero between them."""

    def __init__(self, weights: str) -> None:
        *self._hidden, self._last = map(_Layer, parse_layers(weights))

    def __call__(self, inputs: Sequence[int]) -> list[int]:
        for layer in self._hidden:
            inputs = [value if value > 0 else 0 for value in layer(inputs)]
        return self._last(inputs)


class _Layer:
    """Output `j` is `(sum(inputs[i] * rows[i][j]) >> PLACES) + biases[j]`.

    Each row is packed into one long integer, an output to a 64-bit lane, so that a single
    multiplication serves every output. That is much faster than a loop over the weights.
    """

    def __init__(self, rows: Rows) -> None:
        *weights, biases = rows
        self._rows = [_pack(row) for row in weights]
        # Counting from the middle of a lane keeps a negative sum from borrowing from the next.
        self._start = _pack([_LANE_ZERO + bias * ONE for bias in biases])
        self._outputs = len(biases)

    def __call__(self, inputs: Sequence[int]) -> list[int]:
        total: int = sum(map(mul, filter(None, inputs), compress(self._rows, inputs)), self._start)
        packed = total.to_bytes(self._outputs * _LANE_BITS // 8, "little")
        lanes = struct.unpack(f"<{self._outputs}Q", packed)
        return [(lane - _LANE_ZERO) >> PLACES for lane in lanes]


def _pack(values: Sequence[int]) -> int:
    return sum(value << (_LANE_BITS * lane) for lane, value in enumerate(values))
