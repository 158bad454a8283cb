"""Asks the match service for a board, and tells it whom to leave out."""

from cardclash_gateway.boards import store
from cardclash_gateway.edge.clients import Client
from cardclash_gateway.edge.route import Handle, Route, Routes
from cardclash_gateway.forwarding import Forwarding
from cardclash_proto.bus.v1 import boards_pb2 as calls
from cardclash_proto.bus.v1.calls_pb2 import ListPauses, Nothing
from cardclash_proto.v1.admin_pb2 import RebuildHistoryRequest, RebuildHistoryResponse
from cardclash_proto.v1.boards_pb2 import GetBoardRequest, GetBoardResponse
from cardclash_proto.v1.history_pb2 import GetLeaderboardRequest
from cardclash_runtime.bus.connection import Bus
from cardclash_runtime.database.connections import Database

TELL_S = 1.0
_CARRIER = GetLeaderboardRequest
_RECOUNTING = "boards:"


class Boards:
    def __init__(self, db: Database, bus: Bus) -> None:
        self._db = db
        self._bus = bus

    def routes(self, forward: Forwarding) -> Routes:
        return {GetBoardRequest: Route(forward.with_names(self._get))}

    async def _get(self, request: GetBoardRequest, client: Client) -> GetBoardResponse:
        caller, call = client.as_caller(), calls.ReadBoard(request=request)
        if request.board.friends:
            friends = await self._bus.call(
                "matchmaker", calls.GetFriendIds(), calls.FriendIds, caller, carrier=ListPauses
            )
            call.friend_ids.extend(friends.player_ids)
        return await self._bus.call("match", call, GetBoardResponse, caller, carrier=_CARRIER)

    async def tell_visibility(self) -> None:
        while untold := await store.untold(self._db):
            players = [calls.BoardVisibility(**one._asdict()) for one in untold]
            news = calls.SetBoardVisibility(players=players)
            await self._bus.call("match", news, Nothing, carrier=_CARRIER)
            await store.note_told(self._db, untold)

    def recounting_after(self, rebuild: Handle) -> Handle:
        """Adds the boards' steps to a rebuild. A 0.1.0 replica would refuse their tokens."""

        async def step(request: RebuildHistoryRequest, client: Client) -> RebuildHistoryResponse:
            if not request.page_token.startswith(_RECOUNTING):
                done = await rebuild(request, client)
                assert isinstance(done, RebuildHistoryResponse)
                done.next_page_token = done.next_page_token or _RECOUNTING
                return done
            if not (after := request.page_token.removeprefix(_RECOUNTING)):
                await store.tell_again(self._db)
            counted = await self._bus.call(
                "match", calls.RecountBoard(after=after), calls.BoardRecounted, carrier=_CARRIER
            )
            token = counted.board and _RECOUNTING + counted.board
            return RebuildHistoryResponse(next_page_token=token)

        return step
