"""Who may begin an activity, who must wait, and which matches are paused."""

from collections.abc import Iterable
from dataclasses import dataclass

from cardclash_matchmaker.activities.model import Activity
from cardclash_matchmaker.formats import Format
from cardclash_runtime.errors import ApiError, UnavailableError, overloaded

# An early exit counts towards cooldowns for this long.
EXIT_COUNTS_S = 3600
MAX_COOLDOWN_S = 3600
_MAX_DOUBLINGS = 30
_PAUSED_RETRY_S = 30
# Those of a million players.
_MOST_STARTS_PER_S = 10_000

_CANNOT_PAY = {
    "INSUFFICIENT_FUNDS": "your balance does not cover the fee",
    "LOSS_LIMIT_REACHED": "losing this fee would pass your daily loss limit",
}


class NotYetError(UnavailableError):
    """A grant or payout is on its way, or another request got in first: look again shortly."""


@dataclass(frozen=True)
class Applicant:
    player_id: str
    format: Format
    for_quick_match: bool = False


@dataclass(frozen=True)
class Standing:
    activity: Activity | None = None
    cooldown_left_s: float = 0
    cooldown_ends_at_ms: int = 0
    is_in_tournament: bool = False


@dataclass(frozen=True)
class Pause:
    """An operator's stop to new matches. None stands for all."""

    game: int | None = None
    fee: int | None = None

    def covers(self, other: "Pause") -> bool:
        return self.game in (None, other.game) and self.fee in (None, other.fee)


@dataclass(frozen=True)
class Load:
    """Of all replicas together."""

    queued: int = 0
    in_lobbies: int = 0
    matches: int = 0
    tournaments_are_due: bool = False


def counts_as_early_exit(left_early: bool, fee: int) -> bool:
    # With no fee there is nothing to gain from shopping for a hand.
    return left_early and fee > 0


def cooldown_s(recent_exits: int, first_s: float) -> float:
    """The wait for leaving early, after this many earlier exits that still count."""
    if recent_exits == 0:
        return 0
    return min(MAX_COOLDOWN_S, first_s * 2.0 ** min(recent_exits - 1, _MAX_DOUBLINGS))


def is_paused(pauses: Iterable[Pause], format: Format) -> bool:
    wanted = Pause(format.game, format.fee)
    return any(pause.covers(wanted) for pause in pauses)


def is_full(load: Load, max_waiting: int, max_matches: int) -> bool:
    return load.queued + load.in_lobbies >= max_waiting or load.matches >= max_matches


def recount_in_s(matches: int, max_matches: int, longest_s: float) -> float:
    """A count reads every match. It can wait for as long as the limit cannot have been reached."""
    return min(longest_s, (max_matches - matches) / _MOST_STARTS_PER_S)


def server_refusal(format: Format, pauses: Iterable[Pause], has_room: bool) -> ApiError | None:
    if is_paused(pauses, format):
        cause = "new matches of this kind are paused"
        return ApiError("MATCHMAKING_PAUSED", cause, _PAUSED_RETRY_S)
    return None if has_room else overloaded()


def player_refusal(
    applicant: Applicant, standing: Standing, endings_known: bool
) -> ApiError | None:
    if standing.activity:
        return _busy(standing.activity, endings_known)
    if standing.is_in_tournament:
        return ApiError("ALREADY_ACTIVE", "you are still in a tournament")
    return cooldown_refusal(standing) if applicant.for_quick_match else None


def cooldown_refusal(standing: Standing) -> ApiError | None:
    if standing.cooldown_left_s > 0:
        cause = "you left matches before their first reveal, so must wait"
        return ApiError("COOLDOWN", cause, standing.cooldown_left_s)
    return None


def _busy(activity: Activity, endings_known: bool) -> ApiError:
    if activity.is_in_match and not endings_known:
        return UnavailableError("we cannot tell yet whether your last match has ended")
    if activity.is_in_match:
        return ApiError("ALREADY_ACTIVE", "you are already in a match")
    if activity.lobby_id:
        return ApiError("ALREADY_ACTIVE", "you are already in a lobby")
    return ApiError("ALREADY_ACTIVE", "you are already queued")


def funds_refusal(wallets_reason: str) -> ApiError:
    if wallets_reason in _CANNOT_PAY:
        return ApiError(wallets_reason, _CANNOT_PAY[wallets_reason])
    return NotYetError("your grant or your last match's payout is still on its way")
