"""Removes all that the matchmaker holds about a player."""

from cardclash_matchmaker.lobbies.handlers import LobbyCalls
from cardclash_matchmaker.queue import tickets
from cardclash_proto.bus.v1.admin_pb2 import ForgetPlayer
from cardclash_proto.bus.v1.calls_pb2 import Caller, Nothing
from cardclash_proto.v1.lobby_pb2 import CancelLobbyRequest, Lobby
from cardclash_runtime.bus.outbox import Outbox
from cardclash_runtime.database.connections import Connection
from cardclash_runtime.errors import ApiError

_DELETE = """
    WITH decks AS (DELETE FROM matchmaker.decks WHERE player_id = $1),
    relations AS (DELETE FROM matchmaker.relations WHERE player_id = $1 OR other_id = $1),
    invitations AS (DELETE FROM matchmaker.invitations WHERE player_id = $1),
    requests AS (DELETE FROM matchmaker.lobby_requests WHERE player_id = $1),
    exits AS (DELETE FROM matchmaker.early_exits WHERE player_id = $1),
    pairs AS (DELETE FROM matchmaker.pair_xp WHERE $1 IN (low_id, high_id))
    DELETE FROM matchmaker.tickets WHERE player_id = $1"""

_ACTIVITY = "SELECT lobby_id, match_id FROM matchmaker.activities WHERE player_id = $1"


class Eraser:
    def __init__(self, outbox: Outbox, lobbies: LobbyCalls) -> None:
        self._outbox = outbox
        self._lobbies = lobbies

    async def forget(self, request: ForgetPlayer, caller: Caller) -> Nothing:
        player_id = caller.player_id
        activity = await self._outbox.db.fetch_one(_ACTIVITY, player_id)
        if activity and activity["lobby_id"] and not activity["match_id"]:
            await self._lobbies.cancel(CancelLobbyRequest(lobby_id=activity["lobby_id"]), caller)
        async with self._outbox.transaction() as tx:
            activity = await tx.sql.fetchrow(_ACTIVITY + " FOR UPDATE", player_id)
            if activity and any(activity):
                cause = "the player is in a match; it is now suspended, so erase it once that ends"
                raise ApiError("ALREADY_ACTIVE", cause)
            if activity:
                await tickets.end(tx, [player_id], reason=None)
            await _drop_name_from_lobbies(tx.sql, player_id)
            await tx.sql.execute(_DELETE, player_id)
        return Nothing()


async def _drop_name_from_lobbies(sql: Connection, player_id: str) -> None:
    """The other members may still ask about a lobby that has closed."""
    for lobby_id, stored in await sql.fetch(
        "SELECT id, lobby FROM matchmaker.lobbies "
        "WHERE position($1::bytea IN lobby) > 0 FOR UPDATE",
        player_id.encode(),
    ):
        lobby = Lobby.FromString(stored)
        for member in lobby.members:
            if member.id == player_id:
                member.name = ""
        await sql.execute(
            "UPDATE matchmaker.lobbies SET lobby = $2 WHERE id = $1",
            lobby_id,
            lobby.SerializeToString(),
        )
