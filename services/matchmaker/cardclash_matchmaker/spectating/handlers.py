"""The spectating setting, the gateways' checks, and which friends can be watched."""

from collections.abc import Awaitable, Callable, Sequence

from cardclash_matchmaker.spectating import model, store
from cardclash_proto.bus.v1.calls_pb2 import Caller, ListPauses
from cardclash_proto.bus.v1.spectators_pb2 import CheckSpectators, Spectator, SpectatorsChecked
from cardclash_proto.v1 import spectators_pb2 as api
from cardclash_proto.v1.common_pb2 import MATCH_KIND_TOURNAMENT
from cardclash_proto.v1.friends_pb2 import RELATION_FRIEND, ListFriendsRequest, ListFriendsResponse
from cardclash_runtime.bus.calls import Calls
from cardclash_runtime.database.connections import Database
from cardclash_runtime.errors import invalid


class Spectating:
    def __init__(
        self,
        db: Database,
        list_friends: Callable[[ListFriendsRequest, Caller], Awaitable[ListFriendsResponse]],
    ) -> None:
        self._db = db
        self._list_friends = list_friends

    def answer_on(self, calls: Calls) -> None:
        calls.answer(ListFriendsRequest, self.list_friends)
        calls.answer(api.GetSpectatingRequest, self.get, carrier=ListPauses)
        calls.answer(api.SetSpectatingRequest, self.set, carrier=ListPauses)
        calls.answer(CheckSpectators, self.check, carrier=ListPauses)

    async def get(
        self, request: api.GetSpectatingRequest, caller: Caller
    ) -> api.GetSpectatingResponse:
        return api.GetSpectatingResponse(allowed=await store.is_allowed(self._db, caller.player_id))

    async def set(
        self, request: api.SetSpectatingRequest, caller: Caller
    ) -> api.SetSpectatingResponse:
        if not request.HasField("allowed"):
            raise invalid("allowed is required")
        await store.allow(self._db, caller.player_id, request.allowed)
        return api.SetSpectatingResponse()

    async def check(self, request: CheckSpectators, caller: Caller) -> SpectatorsChecked:
        return SpectatorsChecked(allowed=await self._may_watch(request.spectators))

    async def list_friends(
        self, request: ListFriendsRequest, caller: Caller
    ) -> ListFriendsResponse:
        page = await self._list_friends(request, caller)
        friends = {one.player.id: one for one in page.friends if one.relation == RELATION_FRIEND}
        playing = await store.matches_of(self._db, list(friends)) if friends else {}
        wishes = [
            Spectator(id=caller.player_id, player_ids=[p.id for p in pairing.players if p.id])
            for pairing in playing.values()
        ]
        allowed = await self._may_watch(wishes) if wishes else []
        for (friend_id, pairing), is_allowed in zip(playing.items(), allowed, strict=True):
            if is_allowed or pairing.kind == MATCH_KIND_TOURNAMENT:
                friends[friend_id].watchable_match_id = pairing.match_id
        return page

    async def _may_watch(self, spectators: Sequence[Spectator]) -> list[bool]:
        pairs = {(one.id, player_id) for one in spectators for player_id in one.player_ids}
        found = await store.watched(self._db, pairs)
        return [model.may_watch([found[one.id, p] for p in one.player_ids]) for one in spectators]
