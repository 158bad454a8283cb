"""How a client checks receipts, and what it finds. See docs/players/fairness.md."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum


@dataclass(frozen=True)
class Seals:
    """By default a client trusts the first keys that it sees, and forgets them when it ends."""

    # Keeps one server's keys and last checkpoint between runs. It is made if it is missing.
    file: str | os.PathLike[str] | None = None
    # Lines of `cardclash audit keys`. No other key is then trusted.
    keys: str | Sequence[str] | None = None
    # How long `Match.result` waits for the receipt. With 0 it does not ask.
    wait_s: float = 5


class SealState(StrEnum):
    """From the best to the worst."""

    SEALED = "sealed"
    UNSEALED = "unsealed"
    UNCHECKED = "unchecked"
    NO_LONGER_SEALED = "no longer sealed"
    KEY_CHANGED = "key changed"
    RESTORED = "restored"
    BROKEN = "broken"


@dataclass(frozen=True)
class Seal:
    """The verdict on one match's receipt, and on the log that it is part of."""

    state: SealState
    message: str
    receipt: str = field(default="", repr=False)
    # Those that the receipt was checked with. After a change of key, the new ones.
    keys: tuple[str, ...] = ()
    # The signed checkpoint that this client held, if the receipt's does not extend it.
    earlier_checkpoint: str = field(default="", repr=False)

    @property
    def alarming(self) -> bool:
        """Whether the server has gone back on something that this client saw or was given."""
        return self.state not in (SealState.SEALED, SealState.UNSEALED, SealState.UNCHECKED)
