"""A lobby as the API shows it, which is also how it is stored."""

from cardclash_matchmaker.formats import Format
from cardclash_matchmaker.lobbies.model import Lobby, Member, sees_answers
from cardclash_proto.v1 import lobby_pb2 as api
from cardclash_proto.v1.common_pb2 import Player


def as_message(lobby: Lobby, viewer_id: str) -> api.Lobby:
    return _message(lobby, with_answers=sees_answers(lobby, viewer_id))


def as_stored(lobby: Lobby) -> bytes:
    return _message(lobby, with_answers=True).SerializeToString()


def _message(lobby: Lobby, with_answers: bool) -> api.Lobby:
    return api.Lobby(
        id=lobby.id,
        revision=lobby.revision,
        code=lobby.code,
        link=lobby.link,
        format=lobby.format.as_message(),
        members=[Player(id=member.id, name=member.name) for member in lobby.members],
        teammate_id=lobby.teammate_id,
        state=lobby.state,
        match_id=lobby.match_id,
        reason=lobby.reason,
        expires_at_ms=lobby.expires_at_ms,
        rematch_of=lobby.rematch_of or "",
        invited_ids=lobby.invited_ids if with_answers and lobby.is_open else (),
        declined_ids=lobby.declined_ids if with_answers else (),
    )


def from_message(message: api.Lobby, rematch_of: str | None, is_overdue: bool) -> Lobby:
    return Lobby(
        id=message.id,
        revision=message.revision,
        code=message.code,
        link=message.link,
        format=Format.of(message.format),
        members=tuple(Member(member.id, member.name) for member in message.members),
        teammate_id=message.teammate_id,
        state=message.state,
        match_id=message.match_id,
        reason=message.reason,
        expires_at_ms=message.expires_at_ms,
        rematch_of=rematch_of,
        invited_ids=tuple(message.invited_ids),
        declined_ids=tuple(message.declined_ids),
        is_overdue=is_overdue,
    )


def invitation(
    lobby: Lobby, player_id: str, state: api.InvitationState.ValueType
) -> api.Invitation:
    return api.Invitation(
        lobby=as_message(lobby, player_id),
        player_id=player_id,
        state=state,
        rematch_of=lobby.rematch_of or "",
    )
