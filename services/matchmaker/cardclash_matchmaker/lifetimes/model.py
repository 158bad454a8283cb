"""A block, an unfriending or a departure ends whatever rested on it, and nothing else.

    a ticket          rests on its player
    a lobby           on its host
    a guest's seat    on the guest, and on there being no block between it and another member
    an invitation     on the invited player, and on its friendship with the host
    a rematch         on everyone who was asked, and on there being no block between any two

A match that has been paired rests on its pot, and goes on. Whoever has left it is a player who
has disconnected.
"""

from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import TypeAlias

from cardclash_matchmaker.activities.model import Activity
from cardclash_matchmaker.lobbies import model as lobbies
from cardclash_matchmaker.lobbies.model import Lobby


@dataclass(frozen=True)
class Departure:
    """A log-out, a suspension or an erasure."""

    player_id: str

    @property
    def player_ids(self) -> set[str]:
        return {self.player_id}


@dataclass(frozen=True)
class Block:
    blocker_id: str
    blocked_id: str

    @property
    def player_ids(self) -> set[str]:
        return {self.blocker_id, self.blocked_id}


@dataclass(frozen=True)
class Unfriending:
    player_id: str
    friend_id: str

    @property
    def player_ids(self) -> set[str]:
        return {self.player_id, self.friend_id}


Cause: TypeAlias = Departure | Block | Unfriending


@dataclass(frozen=True)
class Gathering:
    """A lobby, with the players whom it has invited."""

    lobby: Lobby
    pending: frozenset[str] = frozenset()
    ever_invited: frozenset[str] = frozenset()


class TicketFate(Enum):
    STAYS = auto()
    CANCELLED = auto()
    CANCELLED_IF_POT_IS_REFUSED = auto()


def ticket_after(cause: Cause, activity: Activity) -> TicketFate:
    """After a block both tickets stay: the queue does not pair the two."""
    if not activity.ticket_id or cause != Departure(activity.player_id):
        return TicketFate.STAYS
    return TicketFate.CANCELLED_IF_POT_IS_REFUSED if activity.is_in_match else TicketFate.CANCELLED


def gathering_after(cause: Cause, before: Gathering) -> Gathering:
    lobby = before.lobby
    if not lobby.is_open:
        return before
    if isinstance(cause, Unfriending):
        return _without_invitation_between(cause.player_ids, before)
    if lobby.rematch_of and cause.player_ids <= {*lobby.member_ids, *before.ever_invited}:
        return replace(before, lobby=lobbies.close(lobby, "NO_REMATCH"), pending=frozenset())
    if (leaver := _who_must_go(cause, lobby)) is None:
        return before
    if leaver == lobby.host_id:
        return replace(before, lobby=lobbies.close(lobby), pending=frozenset())
    lobby = lobbies.unseat(lobbies.unasked(lobby, leaver), leaver)
    return replace(before, lobby=lobby, pending=before.pending - {leaver})


def _without_invitation_between(pair: set[str], before: Gathering) -> Gathering:
    lobby = before.lobby
    if lobby.rematch_of or lobby.host_id not in pair:
        return before
    [other] = pair - {lobby.host_id}
    return replace(before, lobby=lobbies.unasked(lobby, other), pending=before.pending - {other})


def _who_must_go(cause: Departure | Block, lobby: Lobby) -> str | None:
    match cause:
        case Departure(player_id):
            return player_id
        case Block(lobby.host_id, other) | Block(other, lobby.host_id):
            return other
        case Block(blocker_id, blocked_id):
            # Not the blocked one, or any guest could turn another out of the host's lobby.
            return blocker_id if {blocker_id, blocked_id} <= set(lobby.member_ids) else None
