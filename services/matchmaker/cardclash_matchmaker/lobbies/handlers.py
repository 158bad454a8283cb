"""What can be done in a lobby that exists: set teams, invite, decline, cancel."""

from cardclash_matchmaker.catalog import seats_in
from cardclash_matchmaker.lobbies.lobby import LockedLobby, no_such_lobby
from cardclash_matchmaker.lobbies.starter import LobbyStarter
from cardclash_matchmaker.notices import tell
from cardclash_matchmaker.social import handlers as friends
from cardclash_proto.bus.v1.calls_pb2 import Caller
from cardclash_proto.v1 import lobby_pb2 as api
from cardclash_runtime.bus.outbox import Outbox, Transaction
from cardclash_runtime.errors import ApiError


async def _lock(tx: Transaction, lobby_id: str) -> LockedLobby:
    locked = await LockedLobby.lock(tx, "id", lobby_id)
    if locked is None:
        raise no_such_lobby()
    return locked


async def _lock_as_host(tx: Transaction, lobby_id: str, caller: Caller) -> LockedLobby:
    locked = await _lock(tx, lobby_id)
    if locked.host_id != caller.player_id:
        raise ApiError("NOT_HOST", "only the lobby's host may do that")
    return locked


class LobbyCalls:
    def __init__(self, outbox: Outbox, starter: LobbyStarter) -> None:
        self._outbox = outbox
        self._starter = starter

    async def set_teams(self, request: api.SetTeamsRequest, caller: Caller) -> api.SetTeamsResponse:
        async with self._outbox.transaction() as tx:
            locked = await _lock_as_host(tx, request.lobby_id, caller)
            if locked.lobby.teammate_id != request.teammate_id:
                locked.require_open()
                if seats_in(locked.lobby.format) == 2:
                    raise ApiError("INVALID_FORMAT", "a lobby for two has no teams")
                if request.teammate_id not in locked.member_ids[1:]:
                    raise ApiError("NO_SUCH_PLAYER", "the teammate must be a guest in the lobby")
                locked.lobby.teammate_id = request.teammate_id
                await locked.save()
                await self._starter.start_if_ready(locked)
        return api.SetTeamsResponse(lobby=locked.lobby)

    async def cancel(
        self, request: api.CancelLobbyRequest, caller: Caller
    ) -> api.CancelLobbyResponse:
        async with self._outbox.transaction() as tx:
            locked = await _lock(tx, request.lobby_id)
            is_member = caller.player_id in locked.member_ids
            if is_member and locked.lobby.state == api.LOBBY_STATE_STARTED:
                cause = f"the lobby has already started match {locked.lobby.match_id}"
                raise ApiError("ALREADY_MATCHED", cause)
            if locked.is_open and locked.host_id == caller.player_id:
                await locked.close()
            elif locked.is_open and is_member:
                await locked.remove(caller.player_id)
        return api.CancelLobbyResponse()

    async def invite(self, request: api.InviteRequest, caller: Caller) -> api.InviteResponse:
        async with self._outbox.transaction() as tx:
            locked = await _lock_as_host(tx, request.lobby_id, caller)
            locked.require_open()
            await friends.require_friends(tx.sql, caller.player_id, request.player_id)
            await locked.invite(request.player_id)
        return api.InviteResponse()

    async def decline(
        self, request: api.DeclineInvitationRequest, caller: Caller
    ) -> api.DeclineInvitationResponse:
        async with self._outbox.transaction() as tx:
            locked = await _lock(tx, request.lobby_id)
            if await tx.sql.fetchval(
                "UPDATE matchmaker.invitations SET pending = false "
                "WHERE lobby_id = $1 AND player_id = $2 AND pending RETURNING true",
                request.lobby_id,
                caller.player_id,
            ):
                declined = locked.invitation(caller.player_id, api.INVITATION_STATE_DECLINED)
                tell(tx, [(locked.host_id, declined), (caller.player_id, declined)])
                if locked.rematch_of:
                    await locked.close()
        return api.DeclineInvitationResponse()
