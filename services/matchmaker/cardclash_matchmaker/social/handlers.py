"""Friends and blocks."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import NamedTuple

from cardclash_matchmaker.notices import tell
from cardclash_proto.bus.v1.calls_pb2 import Befriend, Caller
from cardclash_proto.v1 import friends_pb2 as api
from cardclash_proto.v1.common_pb2 import Player
from cardclash_proto.v1.play_pb2 import Update
from cardclash_runtime.bus.outbox import Outbox, Transaction
from cardclash_runtime.database.connections import Connection
from cardclash_runtime.errors import ApiError, invalid
from cardclash_runtime.ids import FIRST_ID
from cardclash_runtime.paging import Page


class _Pair(NamedTuple):
    """Each side's row: None if there is none, False for a request and True for a block."""

    mine: bool | None
    theirs: bool | None

    @property
    def relation(self) -> api.Relation.ValueType:
        if self.mine:
            return api.RELATION_BLOCKED
        if self.theirs is False:
            return api.RELATION_REQUEST_RECEIVED if self.mine is None else api.RELATION_FRIEND
        return api.RELATION_UNSPECIFIED if self.mine is None else api.RELATION_REQUEST_SENT

    def require_unblocked(self) -> None:
        if self.mine or self.theirs:
            raise ApiError("BLOCKED", "one of you has blocked the other")


_ROW = "SELECT blocked FROM matchmaker.relations WHERE player_id = {} AND other_id = {}"


async def _pair(sql: Connection, me: str, other: str) -> _Pair:
    query = f"SELECT ({_ROW.format('$1', '$2')}), ({_ROW.format('$2', '$1')})"
    [row] = await sql.fetch(query, me, other)
    return _Pair(*row)


async def require_unblocked(sql: Connection, me: str, other: str) -> None:
    (await _pair(sql, me, other)).require_unblocked()


async def require_friends(sql: Connection, me: str, other: str) -> None:
    pair = await _pair(sql, me, other)
    pair.require_unblocked()
    if pair.relation != api.RELATION_FRIEND:
        raise ApiError("NOT_FRIENDS", "only a friend can be invited; share the code with others")


class Friends:
    def __init__(self, outbox: Outbox, max_friends: int) -> None:
        self._outbox = outbox
        self._max_friends = max_friends

    @asynccontextmanager
    async def _changing(
        self, caller: Caller, other: str
    ) -> AsyncIterator[tuple[Transaction, _Pair]]:
        """Afterwards the other player is told, if the change is one that it can see."""
        me = caller.player_id
        if me == other:
            raise invalid("that player is you")
        async with self._outbox.transaction() as tx:
            for player_id in sorted((me, other)):
                await tx.sql.execute("SELECT pg_advisory_xact_lock(hashtext($1))", player_id)
            mine, theirs = await _pair(tx.sql, me, other)
            yield tx, _Pair(mine, theirs)
            relation = (await _pair(tx.sql, other, me)).relation
            if relation != _Pair(theirs, mine).relation:
                friend = api.Friend(player=Player(id=me, name=caller.name), relation=relation)
                tell(tx, [(other, Update(friend=friend))])

    async def _set(self, sql: Connection, me: str, other: str, blocked: bool) -> None:
        others = await sql.fetchval(
            "SELECT count(*) FROM matchmaker.relations WHERE player_id = $1 AND other_id <> $2",
            me,
            other,
        )
        if others >= self._max_friends:
            cause = f"you already have {self._max_friends} friends, requests and blocks"
            raise ApiError("LIMIT_REACHED", cause)
        await sql.execute(
            "INSERT INTO matchmaker.relations VALUES ($1, $2, $3) "
            "ON CONFLICT (player_id, other_id) DO UPDATE SET blocked = $3",
            me,
            other,
            blocked,
        )

    async def add(self, request: Befriend, caller: Caller) -> api.AddFriendResponse:
        async with self._changing(caller, request.player_id) as (tx, pair):
            pair.require_unblocked()
            await self._set(tx.sql, caller.player_id, request.player_id, blocked=False)
        other = Player(id=request.player_id, name=request.name)
        relation = _Pair(False, pair.theirs).relation
        return api.AddFriendResponse(friend=api.Friend(player=other, relation=relation))

    async def remove(
        self, request: api.RemoveFriendRequest, caller: Caller
    ) -> api.RemoveFriendResponse:
        async with self._changing(caller, request.player_id) as (tx, _):
            await _end_requests(tx.sql, caller.player_id, request.player_id)
        return api.RemoveFriendResponse()

    async def block(self, request: api.BlockRequest, caller: Caller) -> api.BlockResponse:
        async with self._changing(caller, request.player_id) as (tx, _):
            await _end_requests(tx.sql, caller.player_id, request.player_id)
            await self._set(tx.sql, caller.player_id, request.player_id, blocked=True)
            await tx.sql.execute(
                "UPDATE matchmaker.invitations SET pending = false "
                "WHERE player_id = $1 AND pending "
                "AND lobby_id = (SELECT lobby_id FROM matchmaker.activities WHERE player_id = $2)",
                caller.player_id,
                request.player_id,
            )
        return api.BlockResponse()

    async def unblock(self, request: api.UnblockRequest, caller: Caller) -> api.UnblockResponse:
        await self._outbox.db.fetch(
            "DELETE FROM matchmaker.relations WHERE player_id = $1 AND other_id = $2 AND blocked",
            caller.player_id,
            request.player_id,
        )
        return api.UnblockResponse()

    async def list(
        self, request: api.ListFriendsRequest, caller: Caller
    ) -> api.ListFriendsResponse:
        page = Page(request)
        rows = await self._outbox.db.fetch(
            f"""
            SELECT id, ({_ROW.format("$1", "id")}), ({_ROW.format("id", "$1")}) FROM (
                (SELECT other_id FROM matchmaker.relations
                    WHERE player_id = $1 AND other_id > $2 ORDER BY 1 LIMIT $3)
                UNION
                (SELECT player_id FROM matchmaker.relations
                    WHERE other_id = $1 AND player_id > $2 AND NOT blocked ORDER BY 1 LIMIT $3)
            ) others (id) ORDER BY id LIMIT $3""",
            caller.player_id,
            page.id or FIRST_ID,
            page.limit,
        )
        shown, token = page.cut(rows, lambda row: (0, row["id"]))
        friends = [
            api.Friend(player=Player(id=i), relation=_Pair(a, b).relation) for i, a, b in shown
        ]
        return api.ListFriendsResponse(friends=friends, next_page_token=token)


async def _end_requests(sql: Connection, me: str, other: str) -> None:
    await sql.execute(
        "DELETE FROM matchmaker.relations "
        "WHERE (player_id, other_id) IN (($1, $2), ($2, $1)) AND NOT blocked",
        me,
        other,
    )
