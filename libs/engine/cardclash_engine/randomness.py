"""Randomness that a player can check. This is a wire format: see docs/players/fairness.md."""

import hashlib
import hmac
import struct
from collections.abc import Iterable, Iterator, Sequence
from itertools import count
from typing import TypeVar

SEED_BYTES = 32
MAX_ENTROPY_BYTES = 32

_WORD_VALUES = 2**32

T = TypeVar("T")


def fingerprint(seed: bytes) -> bytes:
    return hashlib.sha256(seed).digest()


def derive_key(seed: bytes, entropy: Iterable[bytes]) -> bytes:
    """The key behind every random choice in a match, from each seat's entropy in seat order."""
    return hashlib.sha256(seed + b"".join(bytes([len(e)]) + e for e in entropy)).digest()


class RandomStream:
    """The random numbers for one purpose, named by `label`."""

    def __init__(self, key: bytes, label: str) -> None:
        self._words = _words(key, label)

    def below(self, n: int) -> int:
        # Words from the last, partial run of n would favour the low results.
        limit = _WORD_VALUES - _WORD_VALUES % n
        while (word := next(self._words)) >= limit:
            pass
        return word % n

    def heads(self) -> bool:
        return self.below(2) == 0

    def shuffled(self, items: Sequence[T]) -> tuple[T, ...]:
        result = list(items)
        for i in range(len(result) - 1, 0, -1):
            j = self.below(i + 1)
            result[i], result[j] = result[j], result[i]
        return tuple(result)


def _words(key: bytes, label: str) -> Iterator[int]:
    for block in count():
        yield from struct.unpack(">8I", hmac.digest(key, f"{label}:{block}".encode(), "sha256"))


# Its name in release 0.1.0.
Stream = RandomStream
