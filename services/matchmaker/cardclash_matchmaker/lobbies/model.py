"""A lobby's rules. Each step gives the lobby as it is afterwards, or the reason why not."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from cardclash_matchmaker.formats import Format
from cardclash_proto.v1 import lobby_pb2 as api
from cardclash_proto.v1.errors_pb2 import ERROR_REASON_UNSPECIFIED
from cardclash_runtime.errors import ApiError, Reason, no_such_match, reason_number

_REMATCH_WITHIN_MS = 3_600_000
_INVITATIONS_AT_WILL = 2
_BETWEEN_INVITATIONS_S = 60


@dataclass(frozen=True)
class Member:
    id: str
    name: str


@dataclass(frozen=True)
class Lobby:
    id: str
    code: str
    link: str
    format: Format
    expires_at_ms: int
    members: tuple[Member, ...] = ()  # the host first
    teammate_id: str = ""  # the host's
    state: api.LobbyState.ValueType = api.LOBBY_STATE_OPEN
    match_id: str = ""
    reason: Reason = ERROR_REASON_UNSPECIFIED
    revision: int = 0
    rematch_of: str | None = None
    # For showing. The rows of invitations decide, since version 0.1.0 keeps only those.
    invited_ids: tuple[str, ...] = ()
    declined_ids: tuple[str, ...] = ()
    is_overdue: bool = False  # when it was read, by the database's clock

    @property
    def member_ids(self) -> list[str]:
        return [member.id for member in self.members]

    @property
    def host_id(self) -> str:
        return self.members[0].id

    @property
    def is_open(self) -> bool:
        return self.state == api.LOBBY_STATE_OPEN

    @property
    def is_full(self) -> bool:
        return len(self.members) == self.format.seats

    @property
    def is_ready(self) -> bool:
        """Full, and with its teams settled."""
        return self.is_full and (len(self.members) == 2 or self.teammate_id in self.member_ids)

    @property
    def teams(self) -> tuple[list[str], list[str]]:
        hosts = [id for id in self.member_ids if id in (self.host_id, self.teammate_id)]
        return hosts, [id for id in self.member_ids if id not in hosts]

    @property
    def occupied_ids(self) -> list[str]:
        """The players whose activity it is."""
        is_over = self.state in (api.LOBBY_STATE_CLOSED, api.LOBBY_STATE_EXPIRED)
        return [] if is_over else self.member_ids


@dataclass(frozen=True)
class Played:
    """A match that has ended."""

    player_ids: Sequence[str]  # by seat
    has_bot: bool
    ended_at_ms: int


@dataclass(frozen=True)
class Invited:
    """What has come of inviting one player to one lobby."""

    is_pending: bool
    times: int
    last_ago_s: float


def no_such_lobby() -> ApiError:
    return ApiError("NO_SUCH_LOBBY", "there is no such lobby")


def closed_refusal(lobby: Lobby) -> ApiError | None:
    if lobby.state == api.LOBBY_STATE_EXPIRED or (lobby.is_open and lobby.is_overdue):
        return ApiError("LOBBY_EXPIRED", "the lobby has expired")
    if not lobby.is_open:
        return ApiError("LOBBY_CLOSED", "the lobby has started or was cancelled")
    return None


def host_refusal(lobby: Lobby, player_id: str) -> ApiError | None:
    if player_id != lobby.host_id:
        return ApiError("NOT_HOST", "only the lobby's host may do that")
    return None


def full_refusal(lobby: Lobby, player_id: str) -> ApiError | None:
    if lobby.is_full and player_id not in lobby.member_ids:
        return ApiError("LOBBY_CLOSED", "the lobby is full")
    return None


def fee_refusal(fee: int, confirmed_fee: int | None) -> ApiError | None:
    if confirmed_fee is None:
        return ApiError("INVALID_FEE", f"fee must confirm the fee, which is {fee}")
    if confirmed_fee != fee:
        return ApiError("FEE_CHANGED", f"the fee is {fee}, not {confirmed_fee}")
    return None


def guest_refusal(lobby: Lobby, player_id: str, confirmed_fee: int | None) -> ApiError | None:
    if player_id == lobby.host_id:
        return ApiError("OWN_LOBBY", "you are this lobby's host")
    return fee_refusal(lobby.format.fee, confirmed_fee)


def rematch_refusal(played: Played, player_id: str, now_ms: int) -> ApiError | None:
    if player_id not in played.player_ids:
        return no_such_match()
    if played.has_bot:
        return ApiError("NO_REMATCH", "a match with a bot in it has no rematch; start another")
    if now_ms - played.ended_at_ms > _REMATCH_WITHIN_MS:
        return ApiError("NO_REMATCH", "the match ended over an hour ago")
    return None


def no_rematch_with_them() -> ApiError:
    # It does not say who, or why: neither a suspension nor a block is a third player's business.
    return ApiError("NO_REMATCH", "one of the other players can no longer be asked")


def repeat_refusal(earlier: Invited) -> ApiError | None:
    """A decline may be a slip, so the second invitation goes at once. More would be pestering."""
    wait_s = _BETWEEN_INVITATIONS_S - earlier.last_ago_s
    if earlier.times >= _INVITATIONS_AT_WILL and wait_s > 0:
        return ApiError("RATE_LIMITED", "you have just invited that player again", wait_s)
    return None


def teammate_in(ids_by_seat: Sequence[str], player_id: str) -> str:
    """Empty if there were no teams."""
    return ids_by_seat[ids_by_seat.index(player_id) - 2] if len(ids_by_seat) > 2 else ""


def enter(lobby: Lobby, member: Member) -> Lobby:
    return replace(unasked(lobby, member.id), members=(*lobby.members, member))


def unasked(lobby: Lobby, player_id: str) -> Lobby:
    return replace(
        lobby,
        invited_ids=tuple(id for id in lobby.invited_ids if id != player_id),
        declined_ids=tuple(id for id in lobby.declined_ids if id != player_id),
    )


def invite(lobby: Lobby, player_id: str) -> Lobby:
    if player_id in lobby.invited_ids:
        return lobby
    return replace(unasked(lobby, player_id), invited_ids=(*lobby.invited_ids, player_id))


def sees_answers(lobby: Lobby, player_id: str) -> bool:
    """Whom a host has invited is its own business, but a rematch's players know each other."""
    return player_id in (lobby.member_ids if lobby.rematch_of else lobby.member_ids[:1])


def set_teams(lobby: Lobby, player_id: str, teammate_id: str) -> Lobby | ApiError:
    if refusal := host_refusal(lobby, player_id):
        return refusal
    if teammate_id == lobby.teammate_id:
        return lobby  # a retry, perhaps of the call that started the match
    if refusal := closed_refusal(lobby):
        return refusal
    if lobby.format.seats == 2:
        return ApiError("INVALID_FORMAT", "a lobby for two has no teams")
    if teammate_id not in lobby.member_ids[1:]:
        return ApiError("NO_SUCH_PLAYER", "the teammate must be a guest in the lobby")
    return replace(lobby, teammate_id=teammate_id)


def leave(lobby: Lobby, player_id: str) -> Lobby | ApiError:
    if player_id not in lobby.occupied_ids:
        return lobby
    if lobby.state == api.LOBBY_STATE_STARTED:
        return ApiError("ALREADY_MATCHED", f"the lobby has already started match {lobby.match_id}")
    if player_id == lobby.host_id:
        return close(lobby)
    return unseat(lobby, player_id)


def unseat(lobby: Lobby, player_id: str) -> Lobby:
    if player_id not in lobby.member_ids:
        return lobby
    # A rematch keeps its teams, for when the player comes back.
    loses_teammate = player_id == lobby.teammate_id and not lobby.rematch_of
    return replace(
        lobby,
        members=tuple(member for member in lobby.members if member.id != player_id),
        teammate_id="" if loses_teammate else lobby.teammate_id,
    )


def decline(lobby: Lobby, player_id: str) -> Lobby:
    """A rematch needs everyone, so one who declines ends it."""
    lobby = unasked(lobby, player_id)
    lobby = replace(lobby, declined_ids=(*lobby.declined_ids, player_id))
    return close(lobby) if lobby.rematch_of else lobby


def start(lobby: Lobby, match_id: str) -> Lobby:
    return replace(lobby, state=api.LOBBY_STATE_STARTED, match_id=match_id)


def close(lobby: Lobby, reason: str = "UNSPECIFIED") -> Lobby:
    return replace(lobby, state=api.LOBBY_STATE_CLOSED, match_id="", reason=reason_number(reason))


def expire(lobby: Lobby) -> Lobby:
    return replace(lobby, state=api.LOBBY_STATE_EXPIRED)


def without_name(lobby: Lobby, player_id: str) -> Lobby:
    members = (replace(m, name="") if m.id == player_id else m for m in lobby.members)
    return replace(unasked(lobby, player_id), members=tuple(members))


def can_be_invited(lobby: Lobby, player_id: str) -> bool:
    """An invitation lasts for as long as this holds."""
    return lobby.is_open and player_id not in lobby.member_ids
