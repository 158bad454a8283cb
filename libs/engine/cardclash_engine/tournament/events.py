"""What a tournament's record holds. It names players by id only, and has nobody's text."""

from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple, TypeAlias

from cardclash_engine.table.events import EndReason

RULES_VERSION = 1
NOBODY = ""


class Terms(NamedTuple):
    tournament_id: str
    game: int  # the API's numbers for what is played, which no rule here looks at
    mode: int
    fee: int
    house_coins: int
    split: tuple[int, ...]  # percent for the winner, the runner-up, both semi-final losers, ...
    size: int  # it starts at once with this many entries
    starts_at_ms: int
    countdown_ms: int  # between a pairing becoming ready and its match
    rules_version: int = RULES_VERSION


class Entry(NamedTuple):
    player_id: str
    entry_id: str  # under which the wallet took the fee
    entropy: bytes = b""


class Standing(NamedTuple):
    player_id: str
    place: int  # from 1, and shared by those who went out in one round
    prize: int


class DecidedBy(StrEnum):
    BYE = "bye"  # there was no opponent
    PLAY = "play"
    FORFEIT = "forfeit"
    LOT = "lot"


class CallOffReason(StrEnum):
    TOO_FEW = "too_few"
    OPERATOR = "operator"
    HOST = "host"
    SERVER = "server"


@dataclass(frozen=True, slots=True)
class Created:
    terms: Terms
    seed: bytes  # secret until the tournament has ended


@dataclass(frozen=True, slots=True)
class Entered:
    entry: Entry


@dataclass(frozen=True, slots=True)
class Withdrew:
    player_id: str
    entry_id: str


@dataclass(frozen=True, slots=True)
class Drawn:
    draw_seed: bytes
    slots: tuple[str, ...]  # two for each pairing of the first round, with NOBODY for a bye


@dataclass(frozen=True, slots=True)
class MatchCalled:
    pairing: int
    match_id: str


@dataclass(frozen=True, slots=True)
class MatchReported:
    pairing: int
    match_id: str
    reason: EndReason | None  # None for a match that never began
    losers: tuple[int, ...]  # the seats that lost, left or did not come
    head: bytes  # of the match's log


@dataclass(frozen=True, slots=True)
class CallMissed:
    pairing: int
    seats: tuple[int, ...]


@dataclass(frozen=True, slots=True)
class Retired:
    """Every entrant may read the record, so it does not say why."""

    player_id: str


@dataclass(frozen=True, slots=True)
class PairingDecided:
    pairing: int
    winner: str  # NOBODY if neither goes on
    by: DecidedBy


@dataclass(frozen=True, slots=True)
class Finished:
    standings: tuple[Standing, ...]  # every entrant, best first


@dataclass(frozen=True, slots=True)
class CalledOff:
    reason: CallOffReason


Event: TypeAlias = (
    Created
    | Entered
    | Withdrew
    | Drawn
    | MatchCalled
    | MatchReported
    | CallMissed
    | Retired
    | PairingDecided
    | Finished
    | CalledOff
)
