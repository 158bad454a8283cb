"""Who may watch a match that is not in a tournament."""

from collections.abc import Sequence
from dataclasses import dataclass

from cardclash_matchmaker.social.model import Relationship, Stance
from cardclash_proto.v1.friends_pb2 import RELATION_FRIEND


@dataclass(frozen=True)
class Watched:
    """One of a match's players, from where a spectator stands."""

    relationship: Relationship
    has_turned_it_off: bool


def may_watch(players: Sequence[Watched]) -> bool:
    if any(one.has_turned_it_off or one.relationship.theirs is Stance.BLOCKED for one in players):
        return False
    return any(one.relationship.shown == RELATION_FRIEND for one in players)
