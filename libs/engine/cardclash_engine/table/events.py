"""What a match's log records."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any, NamedTuple, TypeAlias

from cardclash_engine.game import MadeBy, Result

HOUSE_ACCOUNT = "house"


class Kind(StrEnum):
    QUICK = "quick"
    FRIENDS = "friends"
    PRACTICE = "practice"
    TOURNAMENT = "tournament"


class EndReason(StrEnum):
    WON = "won"
    DRAWN = "drawn"
    LEFT = "left"
    DISCONNECTED = "disconnected"
    LEFT_EARLY = "left_early"
    ABANDONED = "abandoned"
    SERVER_RESTARTED = "server_restarted"
    OUTAGE = "outage"
    EXPIRED = "expired"


class Outcome(StrEnum):
    WIN = "win"
    LOSS = "loss"
    DRAW = "draw"
    VOID = "void"


class OutageCause(StrEnum):
    GATEWAYS = "gateways"
    DATABASE = "database"
    WORKER = "worker"


class Clocks(NamedTuple):
    ready_ms: int
    turn_ms: int
    reveal_pause_ms: int
    grace_ms: int
    bot_pause_ms: int


class Occupant(NamedTuple):
    """Who has a seat: a player's id, or a bot's policy."""

    player_id: str = ""
    bot: str = ""

    @property
    def account(self) -> str:
        """The ledger account that pays this seat's fee and takes its winnings."""
        return HOUSE_ACCOUNT if self.bot else f"player:{self.player_id}"


class SeatEnding(NamedTuple):
    outcome: Outcome
    forfeited: bool
    coins: int  # from the pot: winnings, or the fee back
    xp: int


class Payout(NamedTuple):
    account: str
    coins: int


@dataclass(frozen=True, slots=True)
class MatchStarted:
    match_id: str
    game: str
    rules_version: int
    setup: Any
    kind: Kind
    occupants: tuple[Occupant, ...]
    fee: int
    earns_xp: bool
    seed: bytes
    clocks: Clocks
    started_at_ms: int  # Unix time
    tournament_id: str = ""


@dataclass(frozen=True, slots=True)
class SeatReadied:
    seat: int
    entropy: bytes


@dataclass(frozen=True, slots=True)
class Dealt:
    deal: Any


@dataclass(frozen=True, slots=True)
class Moved:
    seat: int
    turn: int
    move: Any
    made_by: MadeBy


@dataclass(frozen=True, slots=True)
class Revealed:
    turn: int
    reveal: Any


@dataclass(frozen=True, slots=True)
class MoveRefusedLate:
    seat: int
    turn: int
    move: Any


@dataclass(frozen=True, slots=True)
class SeatConnected:
    seat: int


@dataclass(frozen=True, slots=True)
class SeatDisconnected:
    seat: int
    cut_off: bool  # by a fault of ours


@dataclass(frozen=True, slots=True)
class SeatLeft:
    seat: int


@dataclass(frozen=True, slots=True)
class ClockStopped:
    cause: OutageCause
    since_ms: int  # an outage is noticed after it began


@dataclass(frozen=True, slots=True)
class ClockResumed:
    pass


@dataclass(frozen=True, slots=True)
class MatchEnded:
    reason: EndReason
    result: Result | None  # None when nobody won and the fees go back
    seats: tuple[SeatEnding, ...]
    payouts: tuple[Payout, ...]  # empty when the fees go back


Event: TypeAlias = (
    MatchStarted
    | SeatReadied
    | Dealt
    | Moved
    | Revealed
    | MoveRefusedLate
    | SeatConnected
    | SeatDisconnected
    | SeatLeft
    | ClockStopped
    | ClockResumed
    | MatchEnded
)
