import random

import pytest
from pymerkle import InmemoryTree

from cardclash_seal import tree
from cardclash_seal.errors import ProofError

# The test vectors of Certificate Transparency's reference implementation of RFC 6962.
KNOWN = {
    "": "6e340b9cffb37a989ca544e6bb780a2c78901d3fb33738768511a30617afa01d",
    "00": "fac54203e7cc696cf0dfcb42c92a1d9dbaf70ad9e621f4bd8d98662f00e3c125",
    "10": "aeb6bcfe274b70a14fb067a5e5578264db0fa9b51af5e0ba159158f329e06e77",
    "2021": "d37ee418976dd95753c1c73862b9398fa2a2cf9b4ff0fdfe8b30cd95209614b7",
    "3031": "4e3bbb1f7b478dcfe71fb631631519a3bca12c9aefca1612bfce4c13a86264d4",
    "40414243": "76e67dadbcdf1e10e1b74ddc608abd2f98dfb16fbce75277b5232a127f2087ef",
    "5051525354555657": "ddb89be403809e325750d3d263cd78929c2942b7942a34b77e122c9594a74c8c",
    bytes(range(96, 112)).hex(): "5dc9da79a70659a9ad559cb701ded9a2ab9d823aad2f4960cfe370eff4604328",
}


class Grown:
    def __init__(self, leaves):
        self.leaves, self.nodes, self.roots = leaves, {}, [tree.EMPTY_ROOT]
        frontier = tree.Frontier()
        for index, leaf in enumerate(leaves):
            for level, found in enumerate(frontier.append(leaf)):
                self.nodes[index, level] = found
            self.roots.append(frontier.root)

    def hashes(self, spans):
        return [tree.span_hash(span, self.nodes) for span in spans]


BIG = Grown([str(number).encode() for number in range(300)])


def spoiled(proof):
    yield [*proof, bytes(32)]
    for place in range(len(proof)):
        yield proof[:place] + proof[place + 1 :]
        yield [*proof[:place], bytes(32), *proof[place + 1 :]]


def test_roots_are_the_known_values():
    roots = Grown(list(map(bytes.fromhex, KNOWN))).roots
    assert [root.hex() for root in roots[1:]] == list(KNOWN.values())


def test_proofs_have_the_shapes_of_the_rfc_s_example():
    c, d, g, h, i, j = range(2, 3), range(3, 4), range(2), range(2, 4), range(4, 6), range(6, 7)
    left, right = range(4), range(4, 7)
    assert tree.inclusion_spans(0, 7) == [range(1, 2), h, right]
    assert tree.inclusion_spans(3, 7) == [c, g, right]
    assert tree.inclusion_spans(6, 7) == [i, left]
    assert tree.consistency_spans(3, 7) == [c, d, g, right]
    assert tree.consistency_spans(4, 7) == [right]
    assert tree.consistency_spans(6, 7) == [i, j, left]


def test_roots_and_inclusion_proofs_are_those_of_pymerkle():
    theirs, rng = InmemoryTree(algorithm="sha256"), random.Random(1)
    for size, leaf in enumerate(BIG.leaves, 1):
        theirs.append_entry(leaf)
        assert theirs.get_root() == BIG.roots[size]
        index = rng.randrange(size)
        path = list(theirs.prove_inclusion(index + 1, size).path)
        path.remove(tree.leaf_hash(BIG.leaves[index]))
        assert path == BIG.hashes(tree.inclusion_spans(index, size))


@pytest.mark.parametrize("size", [*range(1, 18), 255, 256, 257])
def test_only_the_true_proof_holds(size):
    root = BIG.roots[size]
    for old in range(size + 1):
        proof = BIG.hashes(tree.consistency_spans(old, size))
        tree.verify_consistency(old, BIG.roots[old], size, root, proof)
        for old_root, wrong in [(bytes(32), proof), *((BIG.roots[old], p) for p in spoiled(proof))]:
            with pytest.raises(ProofError):
                tree.verify_consistency(old, old_root, size, root, wrong)
    for index, leaf in enumerate(BIG.leaves[:size]):
        proof = BIG.hashes(tree.inclusion_spans(index, size))
        tree.verify_inclusion(leaf, index, size, proof, root)
        for place, wrong in [(index + 1, proof), *((index, p) for p in spoiled(proof))]:
            with pytest.raises(ProofError):
                tree.verify_inclusion(leaf, place, size, wrong, root)


@pytest.mark.parametrize("seed", range(20))
def test_a_range_with_a_leaf_edited_dropped_repeated_or_moved_fails(seed):
    start, middle, stop, size = sorted(random.Random(seed).sample(range(301), 4))
    before = [BIG.nodes[node] for node in tree.nodes_of(range(start))]
    rest = BIG.hashes(tree.consistency_spans(stop, size)), size, BIG.roots[size]
    a, b = BIG.leaves[start:middle], BIG.leaves[middle:stop]
    tree.verify_range(start, before, a + b, *rest)
    for wrong in ([*a, b"x", *b[1:]], a + b[1:], a + b[:1] + b, b + a):
        with pytest.raises(ProofError):
            tree.verify_range(start, before, wrong, *rest)


def test_a_proof_reads_a_logarithmic_number_of_nodes():
    size = 2**40 - 1
    for spans in (tree.inclusion_spans(12345, size), tree.consistency_spans(12345, size)):
        assert sum(len(tree.nodes_of(span)) for span in spans) <= 80
