"""RFC 6962 Merkle trees.

A store keeps only the hashes of *nodes*: full subtrees, which never change as the tree grows.
A proof is planned as *spans* of leaves, and each span's hash is folded from a few nodes.
"""

from collections.abc import Iterable, Mapping, Sequence
from hashlib import sha256
from typing import NamedTuple

from cardclash_seal.errors import ProofError

HASH_BYTES = 32
MAX_SIZE = 2**63 - 1
EMPTY_ROOT = sha256().digest()


class Node(NamedTuple):
    """The subtree of `2 ** level` leaves that ends with the leaf at index `last`."""

    last: int
    level: int


def leaf_hash(leaf: bytes) -> bytes:
    return sha256(b"\x00" + leaf).digest()


def node_hash(left: bytes, right: bytes) -> bytes:
    return sha256(b"\x01" + left + right).digest()


def _fold(hashes: Sequence[bytes]) -> bytes:
    folded = hashes[-1] if hashes else EMPTY_ROOT
    for left in reversed(hashes[:-1]):
        folded = node_hash(left, folded)
    return folded


class Frontier:
    """Enough of a tree to append to it: the hashes of `nodes_of(range(size))`."""

    def __init__(self, size: int = 0, hashes: Iterable[bytes] = ()) -> None:
        self.size, self.hashes = size, list(hashes)
        _check_hashes(self.hashes, size.bit_count() if size >= 0 else -1)

    @property
    def root(self) -> bytes:
        return _fold(self.hashes)

    def append(self, leaf: bytes) -> list[bytes]:
        """Gives the hashes of the nodes that end with this leaf, by level."""
        completed = [leaf_hash(leaf)]
        while self.size >> (len(completed) - 1) & 1:
            completed.append(node_hash(self.hashes.pop(), completed[-1]))
        self.hashes.append(completed[-1])
        self.size += 1
        return completed


def nodes_of(span: range) -> list[Node]:
    nodes, start = [], span.start
    while start < span.stop:
        level = (span.stop - start).bit_length() - 1
        start += 1 << level
        nodes.append(Node(start - 1, level))
    return nodes


def span_hash(span: range, hashes: Mapping[Node, bytes]) -> bytes:
    return _fold([hashes[node] for node in nodes_of(span)])


def _halves(span: range) -> tuple[range, range]:
    middle = 1 << (len(span) - 1).bit_length() - 1
    return span[:middle], span[middle:]


def inclusion_spans(index: int, size: int) -> list[range]:
    """From the leaf upwards."""
    if not 0 <= index < size <= MAX_SIZE:
        raise ProofError(f"a tree of {size} leaves has no leaf {index}")
    spans, rest = [], range(size)
    while len(rest) > 1:
        left, right = _halves(rest)
        rest, other = (left, right) if index in left else (right, left)
        spans.append(other)
    return spans[::-1]


def consistency_spans(old_size: int, new_size: int) -> list[range]:
    if not 0 <= old_size <= new_size <= MAX_SIZE:
        raise ProofError(f"a tree of {new_size} leaves cannot extend one of {old_size}")
    if old_size == 0:
        return []
    spans, rest = [], range(new_size)
    while rest.stop != old_size:
        left, right = _halves(rest)
        rest, other = (left, right) if old_size <= left.stop else (right, left)
        spans.append(other)
    # The verifier has the old root already.
    return ([rest] if rest.start else []) + spans[::-1]


def _check_hashes(hashes: Sequence[bytes], count: int) -> None:
    if len(hashes) != count or any(len(one) != HASH_BYTES for one in hashes):
        raise ProofError(f"the proof needs {count} hashes of {HASH_BYTES} bytes")


def verify_inclusion(
    leaf: bytes, index: int, size: int, proof: Sequence[bytes], root: bytes
) -> None:
    spans = inclusion_spans(index, size)
    _check_hashes(proof, len(spans))
    found = leaf_hash(leaf)
    for span, other in zip(spans, proof, strict=True):
        found = node_hash(other, found) if span.start < index else node_hash(found, other)
    if found != root:
        raise ProofError(f"this is not leaf {index} of the tree of {size}")


def verify_consistency(
    old_size: int, old_root: bytes, new_size: int, new_root: bytes, proof: Sequence[bytes]
) -> None:
    spans = consistency_spans(old_size, new_size)
    _check_hashes(proof, len(spans))
    steps = list(zip(spans, proof, strict=True))
    old = new = steps.pop(0)[1] if steps and spans[0].stop == old_size else old_root
    for span, other in steps:
        if span.start < old_size:
            old, new = node_hash(other, old), node_hash(other, new)
        else:
            new = node_hash(new, other)
    if old_size == 0:
        old, new = EMPTY_ROOT, new_root if new_size else EMPTY_ROOT
    if (old, new) != (old_root, new_root):
        raise ProofError(f"the tree of {new_size} leaves does not extend that of {old_size}")


def verify_range(
    start: int,
    before: Sequence[bytes],
    leaves: Iterable[bytes],
    after: Sequence[bytes],
    size: int,
    root: bytes,
) -> None:
    """`before` is the frontier at `start`, and `after` the consistency proof from the last leaf."""
    frontier = Frontier(start, before)
    for leaf in leaves:
        frontier.append(leaf)
    verify_consistency(frontier.size, frontier.root, size, root, after)
