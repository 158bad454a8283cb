"""Removes all that the matchmaker holds about a player."""

from cardclash_matchmaker.activities import store as activities
from cardclash_matchmaker.lobbies import store as lobby_store
from cardclash_matchmaker.lobbies.model import without_name
from cardclash_matchmaker.players import store
from cardclash_matchmaker.tournaments import departures as tournaments
from cardclash_proto.bus.v1.admin_pb2 import ForgetPlayer
from cardclash_proto.bus.v1.calls_pb2 import Caller, Nothing
from cardclash_runtime.bus.outbox import Outbox
from cardclash_runtime.errors import ApiError


class Eraser:
    def __init__(self, outbox: Outbox) -> None:
        self._outbox = outbox

    async def forget(self, request: ForgetPlayer, caller: Caller) -> Nothing:
        player_id = caller.player_id
        # By itself, so that it holds even if the erasure has to wait for a match.
        async with self._outbox.transaction() as tx:
            await tournaments.after_suspension(tx, player_id)
        async with self._outbox.transaction() as tx:
            if await activities.find(tx.sql, player_id):
                cause = "the player is in a match; it is now suspended, so erase it once that ends"
                raise ApiError("ALREADY_ACTIVE", cause)
            # The other members may still ask about a lobby that has closed.
            for lobby in await lobby_store.lock_all_naming(tx.sql, player_id):
                await lobby_store.save(tx.sql, without_name(lobby, player_id))
            await tournaments.erase(tx.sql, player_id)
            await store.erase(tx.sql, player_id)
        return Nothing()
