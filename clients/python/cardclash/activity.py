"""A ticket or a lobby: the two ways to wait for a match."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable
from typing import Any, Generic, Self, TypeVar

from cardclash._internal.news import News, abandon
from cardclash._internal.tracker import Tracker
from cardclash.enums import LobbyState, TicketState
from cardclash.errors import CardClashError, RefusedError, from_reason
from cardclash.history import History
from cardclash.match import Match
from cardclash_proto.v1 import lobby_pb2, queue_pb2
from cardclash_proto.v1.matchmaking_pb2_grpc import MatchmakingServiceStub

InfoT = TypeVar("InfoT", queue_pb2.Ticket, lobby_pb2.Lobby)

# A poll that is turned away for these says nothing about the activity.
_NO_NEWS = frozenset({"OVERLOADED", "RATE_LIMITED", "MATCHMAKING_PAUSED"})
_NOT_ENDED = frozenset({"MATCH_LIVE", "NO_SUCH_MATCH"})
# How long a match that has begun waits for the answer to the call that led to it.
_ANSWER_GRACE_S = 1.0


class Activity(ABC, Generic[InfoT]):
    """`info` is the newest revision that this client has seen."""

    def __init__(
        self, tracker: Tracker, info: InfoT, repeat: Callable[[], Awaitable[InfoT]]
    ) -> None:
        self.id: str = info.id
        self.info: InfoT = info
        self._tracker = tracker
        self._repeat: Callable[[], Awaitable[InfoT]] = repeat
        self._news = News(tracker.caller.retry.poll_s)
        self._match: Match | None = None

    @classmethod
    async def _begin(cls, tracker: Tracker, call: Callable[[], Awaitable[InfoT]]) -> Self:
        """`call` has a request id, so that making it again tells how the activity stands."""
        await tracker.stream.open()
        earlier, opened = set(tracker.matches), tracker.stream.opened
        activity = cls(tracker, await cls._answer(tracker, call), call)
        if overtaking := tracker.standings.get(activity.id):
            activity._update(overtaking)
        if tracker.activity:
            tracker.activity._news.doubt()
        tracker.activity = activity
        # A player has one activity at a time, so a live match that came meanwhile is this one's.
        arrived = tracker.match
        if arrived and arrived.id not in earlier and not arrived.ended:
            activity._start(arrived)
        elif tracker.stream.opened != opened or activity.info.match_id in tracker.matches:
            activity._news.doubt()
        return activity

    @classmethod
    async def _answer(cls, tracker: Tracker, call: Callable[[], Awaitable[InfoT]]) -> InfoT:
        """The matchmaker can fail between pairing and answering, and the match's clock runs."""
        earlier = set(tracker.matches)
        arrived: asyncio.Future[Match] = asyncio.get_running_loop().create_future()

        def notice_match(_: object) -> None:
            if tracker.match and tracker.match.id not in earlier and not arrived.done():
                arrived.set_result(tracker.match)

        answer = asyncio.ensure_future(call())
        either: list[asyncio.Future[Any]] = [answer, arrived]
        tracker.listeners.append(notice_match)
        try:
            await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
            if not answer.done():
                await asyncio.wait([answer], timeout=_ANSWER_GRACE_S)
            return answer.result() if answer.done() else cls._info_from(arrived.result())
        finally:
            tracker.listeners.remove(notice_match)
            abandon(answer)

    @staticmethod
    @abstractmethod
    def _info_from(match: Match) -> InfoT:
        """All that its match says about an activity. That leaves out the id."""

    async def match(self) -> Match:
        """Wait for the match. Raises RefusedError if none will come."""
        await self.wait_for(lambda: False)
        if self._match is None:
            raise self._failure() or AssertionError("the wait ends with a match or a failure")
        return self._match

    async def wait_for(self, condition: Callable[[], object]) -> bool:
        """Wait until `condition()` holds or the waiting is over. Returns whether it holds."""
        await self._news.until(lambda: self._match or self._failure() or condition(), self._ask)
        return bool(condition())

    @abstractmethod
    def _failure(self) -> CardClashError | None:
        """Why no match will come."""

    def _update(self, info: queue_pb2.Ticket | lobby_pb2.Lobby) -> None:
        if isinstance(info, type(self.info)) and info.revision >= self.info.revision:
            self.info = info
            self._news.announce()

    def _start(self, match: Match) -> None:
        if not self._failure():
            self._match = self._match or match
            self._news.announce()
        if self._tracker.activity is self:
            self._tracker.activity = None

    async def _ask(self) -> None:
        try:
            self._update(await self._repeat())
            if (match_id := self.info.match_id) and not self._match and not self._failure():
                match = self._tracker.matches.get(match_id) or self._tracker.add_match(
                    await History(self._tracker.caller).match(match_id)
                )
                match._news.doubt()
                self._start(match)
        except CardClashError as error:
            if error.reason not in _NO_NEWS | _NOT_ENDED:
                raise


class Ticket(Activity[queue_pb2.Ticket]):
    @property
    def state(self) -> TicketState:
        return TicketState.MATCHED if self._match else TicketState(self.info.state)

    async def cancel(self) -> bool:
        """False if it is too late: `match()` then gives the match, whose fee is due."""
        if self._match:
            return False
        request = queue_pb2.CancelQueueRequest(ticket_id=self.id)
        try:
            answer = await self._tracker.caller.call(
                MatchmakingServiceStub, lambda s: s.CancelQueue, request
            )
        except RefusedError as error:
            if error.reason == "ALREADY_MATCHED":
                return False
            raise
        self._update(answer.ticket)
        return True

    @staticmethod
    def _info_from(match: Match) -> queue_pb2.Ticket:
        matched = queue_pb2.TICKET_STATE_MATCHED
        return queue_pb2.Ticket(state=matched, format=match.info.format, match_id=match.id)

    def _failure(self) -> CardClashError | None:
        if self.info.state == queue_pb2.TICKET_STATE_CANCELLED:
            return RefusedError("CANCELLED", "the ticket was cancelled")
        if self.info.state == queue_pb2.TICKET_STATE_DROPPED:
            return from_reason(self.info.reason, "the ticket was dropped")
        return None


class Lobby(Activity[lobby_pb2.Lobby]):
    _left = False

    @property
    def code(self) -> str:
        return self.info.code

    @property
    def link(self) -> str:
        return self.info.link

    @property
    def state(self) -> LobbyState:
        return LobbyState.STARTED if self._match else LobbyState(self.info.state)

    async def invite(self, player_id: str) -> None:
        request = lobby_pb2.InviteRequest(lobby_id=self.id, player_id=player_id)
        await self._tracker.caller.call(MatchmakingServiceStub, lambda s: s.Invite, request)

    async def set_teams(self, teammate_id: str) -> None:
        """2v2: the host names the member who plays with it."""
        request = lobby_pb2.SetTeamsRequest(lobby_id=self.id, teammate_id=teammate_id)
        answer = await self._tracker.caller.call(
            MatchmakingServiceStub, lambda s: s.SetTeams, request
        )
        self._update(answer.lobby)

    async def cancel(self) -> bool:
        """The host closes the lobby, and a guest gives up its seat. False if it is too late."""
        if self._match:
            return False
        request = lobby_pb2.CancelLobbyRequest(lobby_id=self.id)
        try:
            await self._tracker.caller.call(
                MatchmakingServiceStub, lambda s: s.CancelLobby, request
            )
        except RefusedError as error:
            if error.reason == "ALREADY_MATCHED":
                return False
            raise
        self._left = True
        self._news.announce()
        return True

    @staticmethod
    def _info_from(match: Match) -> lobby_pb2.Lobby:
        return lobby_pb2.Lobby(
            state=lobby_pb2.LOBBY_STATE_STARTED,
            format=match.info.format,
            members=match.players,
            match_id=match.id,
        )

    def _failure(self) -> CardClashError | None:
        if self.info.state == lobby_pb2.LOBBY_STATE_EXPIRED:
            return RefusedError("LOBBY_EXPIRED", "the lobby has expired")
        if self.info.state == lobby_pb2.LOBBY_STATE_CLOSED:
            if self.info.reason:
                return from_reason(self.info.reason, "the lobby was closed")
            return RefusedError("LOBBY_CLOSED", "the lobby was closed")
        session = self._tracker.caller.session
        own_id = session.profile.player.id if session else ""
        if self._left or (own_id and all(member.id != own_id for member in self.info.members)):
            return RefusedError("CANCELLED", "this player has left the lobby")
        return None
