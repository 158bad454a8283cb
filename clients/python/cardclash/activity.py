"""A ticket or a lobby: the two ways to wait for a match."""

from collections.abc import Callable
from typing import Generic

from cardclash._internal.followed_activity import FollowedActivity, FollowedLobby, InfoT
from cardclash._internal.tracker import Tracker
from cardclash.enums import LobbyState, TicketState
from cardclash.errors import CardClashError, RefusedError
from cardclash.history import History
from cardclash.match import Match, match_for
from cardclash_proto.v1 import lobby_pb2, queue_pb2
from cardclash_proto.v1.matchmaking_pb2_grpc import MatchmakingServiceStub

# A poll that is turned away for these says nothing about the activity.
_NO_NEWS = frozenset({"OVERLOADED", "RATE_LIMITED", "MATCHMAKING_PAUSED"})
_NOT_ENDED = frozenset({"MATCH_LIVE", "NO_SUCH_MATCH"})


class Activity(Generic[InfoT]):
    def __init__(self, tracker: Tracker, followed: FollowedActivity[InfoT]) -> None:
        self.id = followed.id
        self._tracker = tracker
        self._followed: FollowedActivity[InfoT] = followed

    @property
    def info(self) -> InfoT:
        """The newest revision that this client has seen."""
        return self._followed.info

    async def match(self) -> Match:
        """Wait for the match. Raises RefusedError if none will come."""
        await self.wait_for(lambda: False)
        followed = self._followed
        if followed.match is None:
            raise followed.failure() or AssertionError("the wait ends with a match or a failure")
        return match_for(self._tracker, followed.match)

    async def wait_for(self, condition: Callable[[], object]) -> bool:
        """Wait until `condition()` holds or the waiting is over. Returns whether it holds."""
        followed = self._followed
        await followed.news.until(
            lambda: followed.match or followed.failure() or condition(), self._ask
        )
        return bool(condition())

    async def _ask(self) -> None:
        followed, tracker = self._followed, self._tracker
        try:
            followed.update(await followed.repeat())
            if (match_id := self.info.match_id) and not followed.match and not followed.failure():
                match = tracker.matches.get(match_id) or tracker.add_match(
                    await History(tracker.caller).match(match_id)
                )
                match.news.doubt()
                tracker.end_wait(followed, match)
        except CardClashError as error:
            if error.reason not in _NO_NEWS | _NOT_ENDED:
                raise


class Ticket(Activity[queue_pb2.Ticket]):
    @property
    def state(self) -> TicketState:
        return TicketState.MATCHED if self._followed.match else TicketState(self.info.state)

    async def cancel(self) -> bool:
        """False if it is too late: `match()` then gives the match, whose fee is due."""
        if self._followed.match:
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
        self._followed.update(answer.ticket)
        return True


class Lobby(Activity[lobby_pb2.Lobby]):
    _followed: FollowedLobby

    @property
    def code(self) -> str:
        return self.info.code

    @property
    def link(self) -> str:
        return self.info.link

    @property
    def state(self) -> LobbyState:
        return LobbyState.STARTED if self._followed.match else LobbyState(self.info.state)

    async def invite(self, player_id: str) -> None:
        request = lobby_pb2.InviteRequest(lobby_id=self.id, player_id=player_id)
        await self._tracker.caller.call(MatchmakingServiceStub, lambda s: s.Invite, request)

    async def set_teams(self, teammate_id: str) -> None:
        """2v2: the host names the member who plays with it."""
        request = lobby_pb2.SetTeamsRequest(lobby_id=self.id, teammate_id=teammate_id)
        answer = await self._tracker.caller.call(
            MatchmakingServiceStub, lambda s: s.SetTeams, request
        )
        self._followed.update(answer.lobby)

    async def cancel(self) -> bool:
        """The host closes the lobby, and a guest gives up its seat. False if it is too late."""
        if self._followed.match:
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
        self._followed.leave()
        return True
