"""What a round of sealing adds to a log."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from cardclash_seal.checkpoints import Checkpoint, Log
from cardclash_seal.errors import SealError
from cardclash_seal.leaves import (
    SALT_BYTES,
    Beginning,
    Content,
    Leaf,
    Mark,
    Record,
    adds_to_totals,
    key_of,
)
from cardclash_seal.notes import Note, Signer
from cardclash_seal.tree import Frontier

MARK_EVERY_MS = 3_600_000
# A quiet log's mark waits for commits that were under way on the hour.
_MARK_AFTER_MS = 30_000
_ORIGIN_BYTES = 8


@dataclass(frozen=True, slots=True)
class Head:
    number: int
    checkpoint: Checkpoint
    beginning: int  # the index of its origin's first leaf
    filed_ms: int  # of its last leaf
    totals: Mapping[str, int]
    note: str  # empty if nobody has signed it


@dataclass(frozen=True, slots=True)
class State:
    backlog_after: str | None
    restored: bool
    waited_s: float | None  # by the oldest row that is not sealed
    now_ms: int


class StoredLeaf(NamedTuple):
    position: int
    filed_ms: int
    key: str | None
    leaf: bytes
    nodes: bytes


class Bounds(NamedTuple):
    """Half open. Ids for transfers, and times for endings."""

    low: int | None = None
    high: int | None = None


class Stray(NamedTuple):
    key: str
    position: int | None
    is_waiting: bool


def hour_of(at_ms: int) -> int:
    return at_ms - at_ms % MARK_EVERY_MS


def needs_upkeep(head: Head | None, state: State, signers: Sequence[Signer]) -> bool:
    """Whether a round has work even with no row to seal."""
    if head is None or state.restored or state.backlog_after is not None:
        return True
    mark_is_due = hour_of(state.now_ms - _MARK_AFTER_MS) > head.filed_ms
    return mark_is_due or bool(_yet_to_sign(head.note, signers))


def is_signed_by(head: Head, signers: Sequence[Signer]) -> bool:
    with suppress(SealError):
        note = Note.parse(head.note)
        return note.text == head.checkpoint.text and bool(note.verify(s.key for s in signers))
    return False


def _yet_to_sign(note: str, signers: Sequence[Signer]) -> list[Signer]:
    signatures = Note.parse(note).signatures if note else ()
    return [one for one in signers if not any(s.claims(one.key) for s in signatures)]


class Round:
    def __init__(
        self,
        log: Log,
        last: Head | None,
        tree: Frontier,
        state: State,
        draw: Callable[[int], bytes],
    ) -> None:
        self.leaves: list[StoredLeaf] = []
        self._last, self._tree, self._now_ms, self._draw = last, tree, state.now_ms, draw
        self._filed_ms = last.filed_ms if last else 0
        self._totals = Counter(last.totals if last else {})
        if last and not state.restored:
            self._origin, self._beginning = last.checkpoint.origin, last.beginning
        else:
            self._origin, self._beginning = log.origin(draw(_ORIGIN_BYTES)), tree.size
            self._append(Beginning(self._origin, last.checkpoint if last else None))

    def add(self, record: Record) -> None:
        # No later than now, or one host's wrong clock would misfile all that follows.
        at_ms = min(record.at_ms, self._now_ms)
        self._mark(at_ms)
        self._filed_ms = max(self._filed_ms, at_ms)
        self._append(record, key_of(record))
        for name, amount in adds_to_totals(record):
            self._totals[name] += amount

    def close_past_hours(self) -> None:
        """Only when no row is waiting, or that row would be filed after its hour."""
        self._mark(self._now_ms - _MARK_AFTER_MS)

    def head(self, signers: Sequence[Signer]) -> Head | None:
        """None if the last one still stands."""
        checkpoint = Checkpoint(self._origin, self._tree.size, self._tree.root)
        # Others' signatures stay, or replicas with different keys would take turns for ever.
        kept = self._last.note if self._last and not self.leaves else ""
        added = tuple(signer.sign(checkpoint.text) for signer in _yet_to_sign(kept, signers))
        if not added and not self.leaves:
            return None
        signatures = (Note.parse(kept).signatures if kept else ()) + added
        note = str(Note(checkpoint.text, signatures)) if signatures else ""
        number = self._last.number + 1 if self._last else 0
        return Head(number, checkpoint, self._beginning, self._filed_ms, self._totals, note)

    def _mark(self, at_ms: int) -> None:
        if hour_of(at_ms) > self._filed_ms:
            self._filed_ms = hour_of(at_ms)
            self._append(Mark(tuple(sorted(self._totals.items()))))

    def _append(self, content: Content, key: str | None = None) -> None:
        position, leaf = (
            self._tree.size,
            bytes(Leaf(self._filed_ms, self._draw(SALT_BYTES), content)),
        )
        nodes = b"".join(self._tree.append(leaf))
        self.leaves.append(StoredLeaf(position, self._filed_ms, key, leaf, nodes))
