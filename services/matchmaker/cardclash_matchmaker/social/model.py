"""Friends, blocks, and the XP that friends can earn from each other.

Each player takes a stance towards the other. Two are friends when each has asked.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from enum import Enum, auto
from itertools import product
from typing import TypeAlias

from cardclash_proto.v1 import friends_pb2 as api
from cardclash_runtime.errors import ApiError

# Two players' ids, the lower first.
Pair: TypeAlias = tuple[str, str]


class Stance(Enum):
    NONE = auto()
    ASKED = auto()
    BLOCKED = auto()


@dataclass(frozen=True)
class Relationship:
    mine: Stance = Stance.NONE
    theirs: Stance = Stance.NONE

    @property
    def reversed(self) -> "Relationship":
        return Relationship(self.theirs, self.mine)

    @property
    def shown(self) -> api.Relation.ValueType:
        """What I am told. That the other has blocked me is not shown."""
        match self.mine, self.theirs:
            case Stance.BLOCKED, _:
                return api.RELATION_BLOCKED
            case Stance.ASKED, Stance.ASKED:
                return api.RELATION_FRIEND
            case Stance.ASKED, _:
                return api.RELATION_REQUEST_SENT
            case _, Stance.ASKED:
                return api.RELATION_REQUEST_RECEIVED
            case _:
                return api.RELATION_UNSPECIFIED


def block_refusal(relationship: Relationship) -> ApiError | None:
    if Stance.BLOCKED in (relationship.mine, relationship.theirs):
        return ApiError("BLOCKED", "one of you has blocked the other")
    return None


def invitation_refusal(relationship: Relationship) -> ApiError | None:
    if refusal := block_refusal(relationship):
        return refusal
    if relationship.shown != api.RELATION_FRIEND:
        return ApiError("NOT_FRIENDS", "only a friend can be invited; share the code with others")
    return None


def befriend(relationship: Relationship, others: int, limit: int) -> Relationship | ApiError:
    """`others` counts my stances towards everyone else."""
    refusal = block_refusal(relationship) or _limit_refusal(others, limit)
    return refusal or Relationship(Stance.ASKED, relationship.theirs)


def unfriend(relationship: Relationship) -> Relationship:
    """Ends a friendship, or a request from either side. Blocks stay."""
    stances = relationship.mine, relationship.theirs
    return Relationship(*(Stance.NONE if stance is Stance.ASKED else stance for stance in stances))


def block(relationship: Relationship, others: int, limit: int) -> Relationship | ApiError:
    blocked = Relationship(Stance.BLOCKED, unfriend(relationship).theirs)
    return _limit_refusal(others, limit) or blocked


def _limit_refusal(others: int, limit: int) -> ApiError | None:
    if others >= limit:
        return ApiError("LIMIT_REACHED", f"you already have {limit} friends, requests and blocks")
    return None


def opponents(team: Iterable[str], other_team: Iterable[str]) -> list[Pair]:
    return [(min(a, b), max(a, b)) for a, b in product(team, other_team)]


def xp_between_opponents(xp_in_seat_order: Mapping[str, int]) -> dict[Pair, int]:
    """What a match adds to each pair's day. Teams are the even seats and the odd."""
    xp, players = xp_in_seat_order, list(xp_in_seat_order)
    if not any(xp.values()):
        return {}
    return {(a, b): xp[a] + xp[b] for a, b in opponents(players[0::2], players[1::2])}


def earns_xp(fee: int, opponents_xp_today: Iterable[int], xp_per_day: int) -> bool:
    """Whether a match between friends does: one pair at its cap stops it for everyone."""
    return fee > 0 and max(opponents_xp_today, default=0) < xp_per_day
