"""Changes to a lobby, made under its row's lock. Each is saved, and told to those it concerns."""

from dataclasses import replace

from cardclash_matchmaker.lobbies import model, store
from cardclash_matchmaker.lobbies.messages import as_message, invitation
from cardclash_matchmaker.lobbies.model import Lobby
from cardclash_matchmaker.notices import tell
from cardclash_proto.v1.lobby_pb2 import INVITATION_STATE_ENDED, INVITATION_STATE_PENDING
from cardclash_proto.v1.play_pb2 import Update
from cardclash_runtime.bus.outbox import Transaction
from cardclash_runtime.errors import ApiError


async def lock(tx: Transaction, lobby_id: str) -> Lobby:
    if (lobby := await store.lock(tx.sql, lobby_id)) is None:
        raise model.no_such_lobby()
    return lobby


async def apply(tx: Transaction, before: Lobby, decided: Lobby | ApiError) -> Lobby:
    """Carry out what the model has decided: a refusal is raised. Returns the lobby as saved."""
    if isinstance(decided, ApiError):
        raise decided
    if decided == before:
        return before
    lobby = replace(decided, revision=before.revision + 1)
    if freed := [id for id in before.occupied_ids if id not in lobby.occupied_ids]:
        await store.free(tx.sql, lobby.id, freed)
    await store.save(tx.sql, lobby)
    update = Update(lobby=as_message(lobby))
    tell(tx, ((id, update) for id in dict.fromkeys(lobby.member_ids + before.member_ids)))
    await _end_lapsed_invitations(tx, lobby)
    return lobby


async def _end_lapsed_invitations(tx: Transaction, lobby: Lobby) -> None:
    invited = await store.invited_to(tx.sql, lobby.id)
    if lapsed := [id for id in invited if not model.can_be_invited(lobby, id)]:
        ended = await store.end_invitations(tx.sql, lobby.id, lapsed)
        state = INVITATION_STATE_ENDED
        tell(tx, ((id, Update(invitation=invitation(lobby, id, state))) for id in ended))


async def invite(tx: Transaction, lobby: Lobby, player_id: str) -> None:
    if not model.can_be_invited(lobby, player_id):
        return
    if await store.add_invitation(tx.sql, lobby.id, player_id):
        pending = invitation(lobby, player_id, INVITATION_STATE_PENDING)
        tell(tx, [(player_id, Update(invitation=pending))])


async def close_unpaid(tx: Transaction, lobby_id: str) -> None:
    lobby = await lock(tx, lobby_id)
    await apply(tx, lobby, model.close(lobby, "OTHER_CANNOT_PAY"))
