"""What can be done in a lobby that exists: set teams, invite, decline, cancel."""

from cardclash_matchmaker.lobbies import changes, model, store
from cardclash_matchmaker.lobbies.messages import as_message, invitation
from cardclash_matchmaker.lobbies.starter import LobbyStarter
from cardclash_matchmaker.locks import lock_players
from cardclash_matchmaker.notices import tell
from cardclash_matchmaker.pair_cap.handlers import PairCap
from cardclash_matchmaker.social.handlers import require_friends
from cardclash_proto.bus.v1.calls_pb2 import Caller
from cardclash_proto.v1 import lobby_pb2 as api
from cardclash_proto.v1.play_pb2 import Update
from cardclash_runtime.bus.outbox import Outbox


class Lobbies:
    def __init__(self, outbox: Outbox, starter: LobbyStarter, cap: PairCap) -> None:
        self._outbox = outbox
        self._starter = starter
        self._cap = cap

    async def set_teams(self, request: api.SetTeamsRequest, caller: Caller) -> api.SetTeamsResponse:
        async with self._outbox.transaction() as tx:
            before = await changes.lock(tx, request.lobby_id)
            decided = model.set_teams(before, caller.player_id, request.teammate_id)
            if (lobby := await changes.apply(tx, before, decided)) != before:
                lobby = await self._starter.start_or_refuse(tx, lobby)
        return api.SetTeamsResponse(lobby=as_message(lobby, caller.player_id))

    async def cancel(
        self, request: api.CancelLobbyRequest, caller: Caller
    ) -> api.CancelLobbyResponse:
        async with self._outbox.transaction() as tx:
            lobby = await changes.lock(tx, request.lobby_id)
            await changes.apply(tx, lobby, model.leave(lobby, caller.player_id))
        return api.CancelLobbyResponse()

    async def invite(self, request: api.InviteRequest, caller: Caller) -> api.InviteResponse:
        async with self._outbox.transaction() as tx:
            await lock_players(tx.sql, caller.player_id, request.player_id)
            lobby = await changes.lock(tx, request.lobby_id)
            if refusal := model.host_refusal(lobby, caller.player_id) or model.closed_refusal(
                lobby
            ):
                raise refusal
            await require_friends(tx.sql, caller.player_id, request.player_id)
            if lobby.format.seats == 2:  # in a larger one, the friend may become a teammate
                teams = [caller.player_id], [request.player_id]
                await self._cap.require_room(tx.sql, lobby.format.fee, *teams)
            await changes.invite(tx, lobby, request.player_id)
        return api.InviteResponse()

    async def decline(
        self, request: api.DeclineInvitationRequest, caller: Caller
    ) -> api.DeclineInvitationResponse:
        async with self._outbox.transaction() as tx:
            lobby = await changes.lock(tx, request.lobby_id)
            if await store.end_invitations(tx.sql, lobby.id, [caller.player_id]):
                declined = invitation(lobby, caller.player_id, api.INVITATION_STATE_DECLINED)
                update = Update(invitation=declined)
                tell(tx, [(lobby.host_id, update), (caller.player_id, update)])
                await changes.apply(tx, lobby, model.decline(lobby, caller.player_id))
        return api.DeclineInvitationResponse()
