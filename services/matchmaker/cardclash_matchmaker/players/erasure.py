"""Removes all that the matchmaker holds about a player."""

from cardclash_matchmaker.activities import store as activities
from cardclash_matchmaker.lobbies import store as lobby_store
from cardclash_matchmaker.lobbies.handlers import Lobbies
from cardclash_matchmaker.lobbies.model import without_name
from cardclash_matchmaker.players import store
from cardclash_matchmaker.queue import tickets
from cardclash_matchmaker.queue.model import CANCELLED
from cardclash_proto.bus.v1.admin_pb2 import ForgetPlayer
from cardclash_proto.bus.v1.calls_pb2 import Caller, Nothing
from cardclash_proto.v1.lobby_pb2 import CancelLobbyRequest
from cardclash_runtime.bus.outbox import Outbox
from cardclash_runtime.errors import ApiError


class Eraser:
    def __init__(self, outbox: Outbox, lobbies: Lobbies) -> None:
        self._outbox = outbox
        self._lobbies = lobbies

    async def forget(self, request: ForgetPlayer, caller: Caller) -> Nothing:
        player_id = caller.player_id
        activity = await activities.find(self._outbox.db, player_id)
        if activity and activity.lobby_id and not activity.is_in_match:
            await self._lobbies.cancel(CancelLobbyRequest(lobby_id=activity.lobby_id), caller)
        async with self._outbox.transaction() as tx:
            activity = await activities.lock(tx.sql, player_id)
            if activity and (activity.is_in_match or activity.lobby_id):
                cause = "the player is in a match; it is now suspended, so erase it once that ends"
                raise ApiError("ALREADY_ACTIVE", cause)
            if activity:
                await tickets.end(tx, [player_id], CANCELLED)
            # The other members may still ask about a lobby that has closed.
            for lobby in await lobby_store.lock_all_naming(tx.sql, player_id):
                await lobby_store.save(tx.sql, without_name(lobby, player_id))
            await store.erase(tx.sql, player_id)
        return Nothing()
