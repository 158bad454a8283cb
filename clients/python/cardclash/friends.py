"""Friends, requests and blocks."""

from collections.abc import AsyncIterator

from cardclash._internal.caller import Caller
from cardclash.paging import PAGE_SIZE, paged
from cardclash_proto.v1 import friends_pb2 as api
from cardclash_proto.v1.matchmaking_pb2_grpc import MatchmakingServiceStub as Stub


class Friends:
    def __init__(self, caller: Caller) -> None:
        self._call = caller.call

    async def add(self, player_id: str | None = None, *, username: str | None = None) -> api.Friend:
        """Ask to be friends, or accept the other's request."""
        if (player_id is None) == (username is None):
            raise ValueError("give either a player's id or a username")
        request = (
            api.AddFriendRequest(username=username or "")
            if player_id is None
            else api.AddFriendRequest(player_id=player_id)
        )
        return (await self._call(Stub, lambda s: s.AddFriend, request)).friend

    async def remove(self, player_id: str) -> None:
        """End a friendship, or withdraw or decline a request."""
        await self._call(
            Stub, lambda s: s.RemoveFriend, api.RemoveFriendRequest(player_id=player_id)
        )

    async def block(self, player_id: str) -> None:
        await self._call(Stub, lambda s: s.Block, api.BlockRequest(player_id=player_id))

    async def unblock(self, player_id: str) -> None:
        await self._call(Stub, lambda s: s.Unblock, api.UnblockRequest(player_id=player_id))

    def list(self, *, page_size: int = PAGE_SIZE) -> AsyncIterator[api.Friend]:
        """Friends, requests both ways, and blocked players."""

        async def fetch(token: str) -> api.ListFriendsResponse:
            request = api.ListFriendsRequest(page_size=page_size, page_token=token)
            return await self._call(Stub, lambda s: s.ListFriends, request)

        return paged(fetch, lambda page: page.friends)
