"""The Card Clash SDK. Start with `Client`; docs/clients/sdk.md is the manual."""

from cardclash.activity import Lobby, Ticket
from cardclash.client import Client
from cardclash.entry import Entry, Placing, UnfairDrawError
from cardclash.enums import (
    BotLevel,
    EndReason,
    EntryState,
    Game,
    LobbyState,
    Mode,
    Outcome,
    Phase,
    TicketState,
    TournamentState,
)
from cardclash.errors import (
    AuthenticationError,
    CardClashError,
    FileError,
    InvalidRequestError,
    LimitError,
    NotFoundError,
    PermissionDeniedError,
    RefusedError,
    ServerError,
    UnavailableError,
    UnreachableError,
)
from cardclash.fairness import Fairness
from cardclash.match import FairnessError, Match, Result, Turn
from cardclash.paging import paged
from cardclash.portal import Portal
from cardclash.retry import Retry
from cardclash.seals import Seal, Seals, SealState
from cardclash.tls import Tls

__all__ = [
    "AuthenticationError",
    "BotLevel",
    "CardClashError",
    "Client",
    "EndReason",
    "Entry",
    "EntryState",
    "Fairness",
    "FairnessError",
    "FileError",
    "Game",
    "InvalidRequestError",
    "LimitError",
    "Lobby",
    "LobbyState",
    "Match",
    "Mode",
    "NotFoundError",
    "Outcome",
    "PermissionDeniedError",
    "Phase",
    "Placing",
    "Portal",
    "RefusedError",
    "Result",
    "Retry",
    "Seal",
    "SealState",
    "Seals",
    "ServerError",
    "Ticket",
    "TicketState",
    "Tls",
    "TournamentState",
    "Turn",
    "UnavailableError",
    "UnfairDrawError",
    "UnreachableError",
    "paged",
]
