"""C2SP checkpoints, and the names of the two logs."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Self

from cardclash_seal import tree
from cardclash_seal.encoding import read_count, read_hash, to_base64
from cardclash_seal.errors import MalformedError, ProofError
from cardclash_seal.notes import Note, VerifierKey


class Log(StrEnum):
    MATCHES = "matches"
    LEDGER = "ledger"

    @property
    def key_name(self) -> str:
        return f"cardclash/{self}"

    def origin(self, unique: bytes) -> str:
        return f"{self.key_name}/{unique.hex()}"


@dataclass(frozen=True, slots=True)
class Checkpoint:
    origin: str
    size: int
    root: bytes

    @property
    def text(self) -> str:
        return f"{self.origin}\n{self.size}\n{to_base64(self.root)}\n"

    @classmethod
    def parse(cls, text: str) -> Self:
        """From a note's text. Extension lines are ignored."""
        *lines, unfinished = text.split("\n")
        if unfinished or len(lines) < 3 or not all(lines):
            raise MalformedError("a checkpoint has an origin, a size and a root, each on a line")
        return cls(lines[0], read_count(lines[1], "the size"), read_hash(lines[2], "the root"))

    def verify_extends(self, old: "Checkpoint", proof: Sequence[bytes]) -> None:
        """Whatever their origins: a log that a restore began has the old one's leaves first."""
        tree.verify_consistency(old.size, old.root, self.size, self.root, proof)


def open_checkpoint(note: str, log: Log, keys: Iterable[VerifierKey]) -> Checkpoint:
    """Only a key that is named after `log` counts, so neither service can sign for the other."""
    parsed = Note.parse(note)
    parsed.verify(key for key in keys if key.name == log.key_name)
    checkpoint = Checkpoint.parse(parsed.text)
    if not checkpoint.origin.startswith(f"{log.key_name}/"):
        raise ProofError(f"the checkpoint is not one of the log of {log}")
    return checkpoint
