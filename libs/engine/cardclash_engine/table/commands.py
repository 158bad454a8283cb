"""What players and the host may ask of a table."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

from cardclash_engine.table.events import EndReason, OutageCause


@dataclass(frozen=True, slots=True)
class Ready:
    seat: int
    entropy: bytes = b""


@dataclass(frozen=True, slots=True)
class Move:
    seat: int
    turn: int
    move: Any


@dataclass(frozen=True, slots=True)
class Leave:
    seat: int


@dataclass(frozen=True, slots=True)
class Connect:
    seat: int


@dataclass(frozen=True, slots=True)
class Disconnect:
    seat: int
    cut_off: bool = False


@dataclass(frozen=True, slots=True)
class Tick:
    """Do the first thing that has fallen due. `highlights` has the open turn's, by seat."""

    highlights: Mapping[int, Any] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class StopClock:
    cause: OutageCause
    since_ms: int


@dataclass(frozen=True, slots=True)
class ResumeClock:
    pass


@dataclass(frozen=True, slots=True)
class Abort:
    """End a match that cannot be hosted. A result that is already in the log stands."""

    reason: Literal[EndReason.SERVER_RESTARTED, EndReason.EXPIRED]


Command: TypeAlias = (
    Ready | Move | Leave | Connect | Disconnect | Tick | StopClock | ResumeClock | Abort
)
