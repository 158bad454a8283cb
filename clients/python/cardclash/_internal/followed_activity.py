"""A ticket or a lobby as the server has told it so far."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable
from typing import Generic, TypeVar

from cardclash._internal.caller import Caller
from cardclash._internal.followed_match import FollowedMatch
from cardclash._internal.news import News
from cardclash.errors import CardClashError, RefusedError, from_reason
from cardclash_proto.v1 import lobby_pb2, match_pb2, queue_pb2

InfoT = TypeVar("InfoT", queue_pb2.Ticket, lobby_pb2.Lobby)


class FollowedActivity(ABC, Generic[InfoT]):
    """`repeat` makes again the call that began it, whose request id gets how it stands now."""

    def __init__(self, caller: Caller, info: InfoT, repeat: Callable[[], Awaitable[InfoT]]) -> None:
        self.id: str = info.id
        self.info: InfoT = info
        self.repeat: Callable[[], Awaitable[InfoT]] = repeat
        self.news = News(caller.retry.poll_s)
        self.match: FollowedMatch | None = None
        self._caller = caller

    @staticmethod
    @abstractmethod
    def info_from(match: match_pb2.Match) -> InfoT:
        """All that its match says about an activity. That leaves out the id."""

    @abstractmethod
    def failure(self) -> CardClashError | None:
        """Why no match will come."""

    def update(self, info: queue_pb2.Ticket | lobby_pb2.Lobby) -> None:
        if isinstance(info, type(self.info)) and info.revision >= self.info.revision:
            self.info = info
            self.news.announce()

    def start(self, match: FollowedMatch) -> None:
        if not self.failure():
            self.match = self.match or match
            self.news.announce()


class FollowedTicket(FollowedActivity[queue_pb2.Ticket]):
    @staticmethod
    def info_from(match: match_pb2.Match) -> queue_pb2.Ticket:
        matched = queue_pb2.TICKET_STATE_MATCHED
        return queue_pb2.Ticket(state=matched, format=match.format, match_id=match.id)

    def failure(self) -> CardClashError | None:
        if self.info.state == queue_pb2.TICKET_STATE_CANCELLED:
            return RefusedError("CANCELLED", "the ticket was cancelled")
        if self.info.state == queue_pb2.TICKET_STATE_DROPPED:
            return from_reason(self.info.reason, "the ticket was dropped")
        return None


class FollowedLobby(FollowedActivity[lobby_pb2.Lobby]):
    _left = False

    def leave(self) -> None:
        self._left = True
        self.news.announce()

    @staticmethod
    def info_from(match: match_pb2.Match) -> lobby_pb2.Lobby:
        return lobby_pb2.Lobby(
            state=lobby_pb2.LOBBY_STATE_STARTED,
            format=match.format,
            members=match.players,
            match_id=match.id,
        )

    def failure(self) -> CardClashError | None:
        if self.info.state == lobby_pb2.LOBBY_STATE_EXPIRED:
            return RefusedError("LOBBY_EXPIRED", "the lobby has expired")
        if self.info.state == lobby_pb2.LOBBY_STATE_CLOSED:
            if self.info.reason:
                return from_reason(self.info.reason, "the lobby was closed")
            return RefusedError("LOBBY_CLOSED", "the lobby was closed")
        session = self._caller.session
        own_id = session.profile.player.id if session else ""
        if self._left or (own_id and all(member.id != own_id for member in self.info.members)):
            return RefusedError("CANCELLED", "this player has left the lobby")
        return None
