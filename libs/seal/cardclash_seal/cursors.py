"""A reader's place in a log."""

import re
from dataclasses import dataclass
from typing import Self

from cardclash_seal.checkpoints import Log
from cardclash_seal.errors import MalformedError
from cardclash_seal.tree import leaf_hash

# In place of a cursor: the log's end at the time of asking.
NOW = "now"

_FORM = re.compile(f"({'|'.join(Log)})-([0-9a-f]{{16}})-(0|[1-9][0-9]{{0,17}})-([0-9a-f]{{16}})")


@dataclass(frozen=True, slots=True)
class Cursor:
    """Names the last leaf that was read."""

    log: Log
    origin: str
    index: int
    # Of the leaf's hash. A fail-over that loses commits fills an index again under the same origin.
    digest: str

    @classmethod
    def at(cls, log: Log, origin: str, index: int, leaf: bytes) -> Self:
        return cls(log, origin, index, _digest(leaf))

    @classmethod
    def parse(cls, text: str) -> Self:
        if not (found := _FORM.fullmatch(text)):
            raise MalformedError(f"{text!r} is not a cursor of the feed")
        log = Log(found[1])
        return cls(log, log.origin(bytes.fromhex(found[2])), int(found[3]), found[4])

    def names(self, leaf: bytes) -> bool:
        return self.digest == _digest(leaf)

    def __str__(self) -> str:
        return f"{self.log}-{self.origin.rpartition('/')[2]}-{self.index}-{self.digest}"


def _digest(leaf: bytes) -> str:
    return leaf_hash(leaf)[:8].hex()
