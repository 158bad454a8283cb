"""Changes to a lobby, made under its row's lock. Each is saved, and told to those it concerns."""

from collections.abc import Mapping
from dataclasses import replace

from cardclash_engine.table.events import Occupant
from cardclash_matchmaker.lobbies import model, store
from cardclash_matchmaker.lobbies.messages import as_message, invitation
from cardclash_matchmaker.lobbies.model import Lobby
from cardclash_matchmaker.notices import tell
from cardclash_proto.bus.v1.events_pb2 import PotRefused
from cardclash_proto.v1.lobby_pb2 import INVITATION_STATE_ENDED, INVITATION_STATE_PENDING
from cardclash_proto.v1.play_pb2 import Update
from cardclash_runtime.bus.outbox import Transaction
from cardclash_runtime.errors import ApiError, Reason


async def lock(tx: Transaction, lobby_id: str) -> Lobby:
    if (lobby := await store.lock(tx.sql, lobby_id)) is None:
        raise model.no_such_lobby()
    return lobby


async def apply(
    tx: Transaction,
    before: Lobby,
    decided: Lobby | ApiError,
    own_reasons: Mapping[str, Reason] | None = None,
) -> Lobby:
    """Carry out what the model has decided: a refusal is raised. Returns the lobby as saved.

    A member in `own_reasons` is told that reason in place of the lobby's, and nobody else is.
    """
    if isinstance(decided, ApiError):
        raise decided
    if decided == before:
        return before
    lobby = replace(decided, revision=before.revision + 1)
    if freed := [id for id in before.occupied_ids if id not in lobby.occupied_ids]:
        await store.free(tx.sql, lobby.id, freed)
    await store.save(tx.sql, lobby)
    reasons = dict.fromkeys(lobby.member_ids + before.member_ids, lobby.reason)
    reasons.update(own_reasons or {})
    tell(
        tx,
        ((id, Update(lobby=as_message(replace(lobby, reason=r), id))) for id, r in reasons.items()),
    )
    await _end_lapsed_invitations(tx, lobby)
    return lobby


async def _end_lapsed_invitations(tx: Transaction, lobby: Lobby) -> None:
    invited = await store.invitations_to(tx.sql, lobby.id)
    pending = (id for id in invited if invited[id].is_pending)
    lapsed = [id for id in pending if not model.can_be_invited(lobby, id)]
    tell(tx, await _end_invitations(tx, lobby, lapsed))


async def withdraw_invitations(tx: Transaction, lobby: Lobby, player_ids: list[str]) -> None:
    """The host is told too."""
    for player_id, update in await _end_invitations(tx, lobby, player_ids):
        tell(tx, [(player_id, update), (lobby.host_id, update)])


async def _end_invitations(
    tx: Transaction, lobby: Lobby, player_ids: list[str]
) -> list[tuple[str, Update]]:
    ended = await store.end_invitations(tx.sql, lobby.id, player_ids) if player_ids else []
    return [(id, Update(invitation=invitation(lobby, id, INVITATION_STATE_ENDED))) for id in ended]


async def invite(tx: Transaction, lobby: Lobby, player_id: str) -> None:
    """The caller holds that player's lock too."""
    earlier = (await store.invitations_to(tx.sql, lobby.id)).get(player_id)
    if not model.can_be_invited(lobby, player_id):
        return
    if earlier and earlier.is_pending:
        # The lobby does not show an invitation that version 0.1.0 has sent.
        await apply(tx, lobby, model.invite(lobby, player_id))
        return
    if earlier and (refusal := model.repeat_refusal(earlier)):
        raise refusal
    await store.add_invitation(tx.sql, lobby.id, player_id)
    lobby = await apply(tx, lobby, model.invite(lobby, player_id))
    pending = invitation(lobby, player_id, INVITATION_STATE_PENDING)
    tell(tx, [(player_id, Update(invitation=pending))])


async def close_unpaid(tx: Transaction, lobby_id: str, refusal: PotRefused) -> None:
    lobby = await lock(tx, lobby_id)
    found = {id: refusal.reasons.get(Occupant(id).account) for id in lobby.member_ids}
    own_reasons = {id: reason for id, reason in found.items() if reason}
    await apply(tx, lobby, model.close(lobby, "OTHER_CANNOT_PAY"), own_reasons)
