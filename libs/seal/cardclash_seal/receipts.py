"""C2SP tlog-proofs whose extra data is the leaf."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

from cardclash_seal import tree
from cardclash_seal.checkpoints import Checkpoint, Log, open_checkpoint
from cardclash_seal.encoding import check_text, from_base64, read_count, read_hash, to_base64
from cardclash_seal.errors import MalformedError
from cardclash_seal.leaves import MAX_LEAF_BYTES
from cardclash_seal.notes import MAX_NOTE_CHARS, VerifierKey

MAX_RECEIPT_CHARS = MAX_NOTE_CHARS + 2 * MAX_LEAF_BYTES
_HEADER = "c2sp.org/tlog-proof@v1"
_MAX_HASHES = 63


@dataclass(frozen=True, slots=True)
class Receipt:
    leaf: bytes
    index: int
    proof: tuple[bytes, ...]
    note: str  # the signed checkpoint

    def __str__(self) -> str:
        lines = _HEADER, f"extra {to_base64(self.leaf)}", f"index {self.index}"
        return "\n".join((*lines, *map(to_base64, self.proof), "", self.note))

    @classmethod
    def parse(cls, text: str) -> Self:
        """Believe nothing in it before `verify`."""
        check_text(text, "a receipt", MAX_RECEIPT_CHARS)
        proof, _, note = text.partition("\n\n")
        match [line.split(" ") for line in proof.split("\n")[:3]]:
            case [[header], ["extra", leaf], ["index", index]] if header == _HEADER and note:
                hashes = proof.split("\n")[3:]
            case _:
                raise MalformedError(f"a receipt has {_HEADER}, extra, index and a checkpoint")
        if len(hashes) > _MAX_HASHES:
            raise MalformedError(f"a receipt may have at most {_MAX_HASHES} hashes")
        path = tuple(read_hash(line, "a hash of the proof") for line in hashes)
        return cls(from_base64(leaf, "the leaf"), read_count(index, "the index"), path, note)

    def verify(self, log: Log, keys: Iterable[VerifierKey]) -> Checkpoint:
        """That the leaf is in `log`. The caller must still see that it is the leaf it wanted."""
        checkpoint = open_checkpoint(self.note, log, keys)
        tree.verify_inclusion(self.leaf, self.index, checkpoint.size, self.proof, checkpoint.root)
        return checkpoint
