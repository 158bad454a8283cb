"""Links to the replays of finished matches."""

from collections.abc import AsyncIterator

from cardclash._internal.caller import Caller
from cardclash.paging import PAGE_SIZE, paged
from cardclash_proto.v1 import replays_pb2 as api
from cardclash_proto.v1.history_pb2_grpc import HistoryServiceStub as Stub
from cardclash_proto.v1.match_pb2 import Match


class Replays:
    def __init__(self, caller: Caller) -> None:
        self._call = caller.call

    async def share(self, match_id: str) -> api.ReplayLink:
        """A repeat gives the same link. The web client opens it at /replay/CODE."""
        request = api.ShareReplayRequest(match_id=match_id)
        return (await self._call(Stub, lambda s: s.ShareReplay, request)).link

    async def unshare(self, match_id: str) -> None:
        request = api.UnshareReplayRequest(match_id=match_id)
        await self._call(Stub, lambda s: s.UnshareReplay, request)

    def links(self, *, page_size: int = PAGE_SIZE) -> AsyncIterator[api.ReplayLink]:
        """The player's links that have not been ended, newest first."""

        async def fetch(token: str) -> api.ListReplayLinksResponse:
            request = api.ListReplayLinksRequest(page_size=page_size, page_token=token)
            return await self._call(Stub, lambda s: s.ListReplayLinks, request)

        return paged(fetch, lambda page: page.links)

    async def open(self, code: str) -> Match:
        """Anyone's shared replay. It needs no sign-in."""
        request = api.GetSharedReplayRequest(code=code)
        answer = await self._call(Stub, lambda s: s.GetSharedReplay, request, authenticated=False)
        return answer.match
