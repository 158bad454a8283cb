"""Lobbies, invitations and rematches."""

from collections.abc import Awaitable, Callable

from cardclash._internal.caller import new_request_id
from cardclash._internal.followed_activity import FollowedLobby
from cardclash._internal.joining import begin
from cardclash._internal.tracker import Tracker
from cardclash.activity import Lobby
from cardclash.enums import Mode
from cardclash_proto.v1 import lobby_pb2 as api
from cardclash_proto.v1.matchmaking_pb2_grpc import MatchmakingServiceStub as Stub


class Lobbies:
    def __init__(self, tracker: Tracker) -> None:
        self._tracker = tracker
        self._call = tracker.caller.call

    async def create(self, mode: Mode, *, fee: int, deck_id: str = "") -> Lobby:
        """A fee of 0 makes it a friendly."""
        request = api.CreateLobbyRequest(
            request_id=new_request_id(), format=mode.at_fee(fee), deck_id=deck_id
        )

        async def create() -> api.Lobby:
            return (await self._call(Stub, lambda s: s.CreateLobby, request)).lobby

        return await self._begin(create)

    async def preview(self, code: str) -> api.Lobby:
        """`code` may be the whole link. It costs nothing."""
        request = api.PreviewLobbyRequest(code=code)
        return (await self._call(Stub, lambda s: s.PreviewLobby, request)).lobby

    async def join(self, code: str, *, fee: int, deck_id: str = "") -> Lobby:
        """`fee` is what the player saw and agrees to pay."""
        request = api.JoinLobbyRequest(
            request_id=new_request_id(), code=code, fee=fee, deck_id=deck_id
        )

        async def join() -> api.Lobby:
            return (await self._call(Stub, lambda s: s.JoinLobby, request)).lobby

        return await self._begin(join)

    async def rematch(self, match_id: str, *, fee: int, deck_id: str = "") -> Lobby:
        """Offer another match to the same players, or accept their offer."""
        request = api.RematchRequest(
            request_id=new_request_id(), match_id=match_id, fee=fee, deck_id=deck_id
        )

        async def rematch() -> api.Lobby:
            return (await self._call(Stub, lambda s: s.Rematch, request)).lobby

        return await self._begin(rematch)

    @property
    def invitations(self) -> list[api.Invitation]:
        """Those that are pending, oldest first. They arrive only while the client is connected."""
        return list(self._tracker.invitations.values())

    async def next_invitation(self) -> api.Invitation:
        """The oldest pending invitation, as soon as there is one."""
        tracker = self._tracker
        await tracker.stream.open()
        await tracker.invitation_news.until(lambda: tracker.invitations, tracker.stream.open)
        return self.invitations[0]

    async def accept(self, invitation: api.Invitation, *, deck_id: str = "") -> Lobby:
        """Join at the fee that the invitation shows."""
        invited = invitation.lobby
        lobby = await self.join(invited.code, fee=invited.format.fee, deck_id=deck_id)
        self._tracker.invitations.pop(invited.id, None)
        return lobby

    async def decline(self, invitation: api.Invitation) -> None:
        request = api.DeclineInvitationRequest(lobby_id=invitation.lobby.id)
        await self._call(Stub, lambda s: s.DeclineInvitation, request)
        self._tracker.invitations.pop(invitation.lobby.id, None)

    async def _begin(self, call: Callable[[], Awaitable[api.Lobby]]) -> Lobby:
        return Lobby(self._tracker, await begin(self._tracker, FollowedLobby, call))
