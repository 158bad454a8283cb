"""Adding, removing, blocking and listing friends, and what other features ask about them."""

from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from itertools import combinations

from cardclash_matchmaker.locks import lock_players
from cardclash_matchmaker.notices import tell, tell_changed
from cardclash_matchmaker.social import model, store
from cardclash_matchmaker.social.model import Pair, Relationship
from cardclash_proto.bus.v1.boards_pb2 import FriendIds, GetFriendIds
from cardclash_proto.bus.v1.calls_pb2 import Befriend, Caller
from cardclash_proto.v1 import friends_pb2 as api
from cardclash_proto.v1.common_pb2 import MATCH_KIND_FRIENDS, Player
from cardclash_proto.v1.history_pb2 import MatchSummary
from cardclash_proto.v1.play_pb2 import CHANGE_FRIENDS, Update
from cardclash_runtime.bus.outbox import Outbox, Transaction
from cardclash_runtime.database.connections import Sql
from cardclash_runtime.errors import ApiError, invalid
from cardclash_runtime.ids import FIRST_ID
from cardclash_runtime.paging import Page


async def require_unblocked(sql: Sql, me: str, other: str) -> None:
    if refusal := model.block_refusal(await store.relationship(sql, me, other)):
        raise refusal


async def any_block_among(sql: Sql, player_ids: Sequence[str]) -> bool:
    for one, other in combinations(player_ids, 2):
        if model.block_refusal(await store.relationship(sql, one, other)):
            return True
    return False


async def require_friends(sql: Sql, me: str, other: str) -> None:
    if refusal := model.invitation_refusal(await store.relationship(sql, me, other)):
        raise refusal


def xp_between_friends(summary: MatchSummary) -> dict[Pair, int]:
    if summary.kind != MATCH_KIND_FRIENDS:
        return {}
    seats = zip(summary.players, summary.ending.seats, strict=True)
    return model.xp_between_opponents({player.id: seat.xp for player, seat in seats})


class Friends:
    """Each `after_` takes the caller's id and the other player's, in the change's transaction."""

    def __init__(
        self,
        outbox: Outbox,
        max_friends: int,
        after_block: Callable[[Transaction, str, str], Awaitable[None]],
        after_unfriending: Callable[[Transaction, str, str], Awaitable[None]],
    ) -> None:
        self._outbox = outbox
        self._max_friends = max_friends
        self._after_block = after_block
        self._after_unfriending = after_unfriending

    async def add(self, request: Befriend, caller: Caller) -> api.AddFriendResponse:
        other = request.player_id
        async with self._locked(caller, other) as (tx, before):
            others = await store.stances_towards_others(tx.sql, caller.player_id, other)
            after = model.befriend(before, others, self._max_friends)
            if isinstance(after, ApiError):
                raise after
            await _save(tx, caller, other, before, after)
        friend = api.Friend(player=Player(id=other, name=request.name), relation=after.shown)
        return api.AddFriendResponse(friend=friend)

    async def remove(
        self, request: api.RemoveFriendRequest, caller: Caller
    ) -> api.RemoveFriendResponse:
        async with self._locked(caller, request.player_id) as (tx, before):
            await _save(tx, caller, request.player_id, before, model.unfriend(before))
            await self._after_unfriending(tx, caller.player_id, request.player_id)
        return api.RemoveFriendResponse()

    async def block(self, request: api.BlockRequest, caller: Caller) -> api.BlockResponse:
        other = request.player_id
        async with self._locked(caller, other) as (tx, before):
            others = await store.stances_towards_others(tx.sql, caller.player_id, other)
            after = model.block(before, others, self._max_friends)
            if isinstance(after, ApiError):
                raise after
            await _save(tx, caller, other, before, after)
            await self._after_block(tx, caller.player_id, other)
        return api.BlockResponse()

    async def unblock(self, request: api.UnblockRequest, caller: Caller) -> api.UnblockResponse:
        async with self._outbox.transaction() as tx:
            await store.unblock(tx.sql, caller.player_id, request.player_id)
            tell_changed(tx, caller.player_id, CHANGE_FRIENDS)
        return api.UnblockResponse()

    async def list(
        self, request: api.ListFriendsRequest, caller: Caller
    ) -> api.ListFriendsResponse:
        page, db = Page(request), self._outbox.db
        known = await store.relationships(db, caller.player_id, page.id or FIRST_ID, page.limit)
        shown, token = page.cut(list(known), lambda other: (0, other))
        friends = [api.Friend(player=Player(id=i), relation=known[i].shown) for i in shown]
        return api.ListFriendsResponse(friends=friends, next_page_token=token)

    async def ids(self, request: GetFriendIds, caller: Caller) -> FriendIds:
        return FriendIds(player_ids=await store.friend_ids(self._outbox.db, caller.player_id))

    @asynccontextmanager
    async def _locked(
        self, caller: Caller, other: str
    ) -> AsyncIterator[tuple[Transaction, Relationship]]:
        if caller.player_id == other:
            raise invalid("that player is you")
        async with self._outbox.transaction() as tx:
            await lock_players(tx.sql, caller.player_id, other)
            yield tx, await store.relationship(tx.sql, caller.player_id, other)


async def _save(
    tx: Transaction, caller: Caller, other: str, before: Relationship, after: Relationship
) -> None:
    """The other player is told, if the change is one that it can see."""
    me = caller.player_id
    if after.mine != before.mine:
        await store.set_stance(tx.sql, me, other, after.mine)
    if after.theirs != before.theirs:
        await store.set_stance(tx.sql, other, me, after.theirs)
    if after != before:
        tell_changed(tx, me, CHANGE_FRIENDS)
    if after.reversed.shown != before.reversed.shown:
        friend = api.Friend(player=Player(id=me, name=caller.name), relation=after.reversed.shown)
        tell(tx, [(other, Update(friend=friend))])
