"""What the host may ask of a tournament."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

from cardclash_engine.table.events import EndReason
from cardclash_engine.tournament.events import CallOffReason, Entry


@dataclass(frozen=True, slots=True)
class Enter:
    """Send it once the fee is paid. The entry that fills the tournament starts it."""

    entry: Entry


@dataclass(frozen=True, slots=True)
class Withdraw:
    player_id: str


@dataclass(frozen=True, slots=True)
class Tick:
    """From the starting time on: make the draw, or call it off for too few."""


@dataclass(frozen=True, slots=True)
class CallMatch:
    """A match has been ordered for a ready pairing, whose `players` are in seat order."""

    pairing: int
    match_id: str


@dataclass(frozen=True, slots=True)
class ReportMatch:
    """How a match ended. `reports.losers` gives `losers`. With no reason, it never began."""

    match_id: str
    reason: EndReason | None = None
    losers: tuple[int, ...] = ()
    head: bytes = b""


@dataclass(frozen=True, slots=True)
class MissCall:
    """These seats of a ready pairing forfeit with no match: they stayed busy elsewhere."""

    pairing: int
    seats: tuple[int, ...]


@dataclass(frozen=True, slots=True)
class Retire:
    """The player gives up, or may no longer play: suspended, erased or self-excluded.

    Before the start it is a withdrawal. Later, a match in progress stands, and the player forfeits
    whatever would come next and keeps the place reached.
    """

    player_id: str


@dataclass(frozen=True, slots=True)
class CallOff:
    reason: Literal[CallOffReason.OPERATOR, CallOffReason.HOST, CallOffReason.SERVER]


Command: TypeAlias = Enter | Withdraw | Tick | CallMatch | ReportMatch | MissCall | Retire | CallOff
