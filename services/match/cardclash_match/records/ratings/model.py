"""Which matches count, and what each does to its players' ratings.

A rebuild runs this again over every stored match, so a change here changes past ratings too.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from openskill.models import BradleyTerryPart

from cardclash_engine.game import side_of
from cardclash_engine.table.events import Outcome
from cardclash_log.enums import OUTCOMES
from cardclash_log.games import BY_MODE, RATED_MODES
from cardclash_proto.v1 import ratings_pb2 as api
from cardclash_proto.v1.common_pb2 import MATCH_KIND_QUICK, MATCH_KIND_TOURNAMENT, Mode
from cardclash_proto.v1.history_pb2 import MatchSummary

# Whole millionths are what is stored and carried on, so the last bit of a machine's `exp` is lost.
_PARTS = 1_000_000
_START, _START_DEVIATION = 1500, 200
_SETTLED_DEVIATION = 120
# With two sides it is the same as the library's default model, less that one's averaging of ties,
# which would make a draw change nothing. These numbers give Elo's scale.
_MODEL = BradleyTerryPart(
    beta=125,
    tau=6,
    kappa=0.0001,
    # The default damps what a match teaches, so that settling takes several times as many.
    gamma=lambda *_: 1.0,
    margin=0,
    limit_sigma=False,
    balance=False,
)
_RATED_KINDS = (MATCH_KIND_QUICK, MATCH_KIND_TOURNAMENT)

# A player's id, and a mode.
Key: TypeAlias = tuple[str, Mode.ValueType]


@dataclass(frozen=True)
class Rating:
    mean: int = _START * _PARTS
    deviation: int = _START_DEVIATION * _PARTS
    matches: int = 0
    provisional: bool = True

    @property
    def value(self) -> int:
        return round(self.mean / _PARTS)

    @property
    def shown_deviation(self) -> int:
        return round(self.deviation / _PARTS)


class Result(NamedTuple):
    """A match that counts."""

    match_id: str
    ended_at_ms: int
    mode: Mode.ValueType
    outcomes: Mapping[str, Outcome]  # by player, in the order of the seats

    @property
    def keys(self) -> list[Key]:
        return [(player_id, self.mode) for player_id in self.outcomes]

    def counts_for(self, player_id: str) -> bool:
        return self.outcomes[player_id] is not Outcome.VOID


@dataclass(frozen=True)
class Change:
    position: int  # in the sealed log
    player_id: str
    mode: Mode.ValueType
    match_id: str
    ended_at_ms: int
    rating: Rating
    change: int


def result_of(summary: MatchSummary) -> Result | None:
    """None for a match that does not count."""
    mode, ending = summary.format.mode, summary.ending
    if mode not in RATED_MODES or summary.kind not in _RATED_KINDS:
        return None
    if any(player.bot for player in summary.players):
        return None
    seats = zip(summary.players, ending.seats, strict=True)
    outcomes = {player.id: OUTCOMES.member[seat.outcome] for player, seat in seats}
    if len(outcomes) != BY_MODE[mode].seats[mode]:
        raise ValueError("the players do not fill the seats")
    if set(outcomes.values()) == {Outcome.VOID}:
        return None
    return Result(summary.id, ending.ended_at_ms, mode, outcomes)


def rate(before: Sequence[Rating], outcomes: Sequence[Outcome]) -> list[Rating]:
    """All by seat. A seat for which the match is void keeps its rating."""
    sides = [[seat for seat in range(len(before)) if side_of(seat) == side] for side in (0, 1)]
    teams = [
        [_MODEL.rating(before[seat].mean / _PARTS, before[seat].deviation / _PARTS) for seat in s]
        for s in sides
    ]
    ranks = [2.0 if any(outcomes[seat] is Outcome.LOSS for seat in s) else 1.0 for s in sides]
    after = list(before)
    for seats, team in zip(sides, _MODEL.rate(teams, ranks), strict=True):
        for seat, rated in zip(seats, team, strict=True):
            if outcomes[seat] is not Outcome.VOID:
                after[seat] = Rating(
                    mean=round(rated.mu * _PARTS),
                    deviation=round(rated.sigma * _PARTS),
                    matches=before[seat].matches + 1,
                    provisional=before[seat].provisional and rated.sigma > _SETTLED_DEVIATION,
                )
    return after


def changes(
    known: Mapping[Key, Rating], by_position: Iterable[tuple[int, Result]]
) -> Iterator[Change]:
    """`known` holds the ratings from before the first of these results."""
    ratings = dict(known)
    for position, result in by_position:
        before = [ratings.get(key, Rating()) for key in result.keys]
        after = rate(before, list(result.outcomes.values()))
        for key, old, new in zip(result.keys, before, after, strict=True):
            if new != old:
                ratings[key] = new
                change = new.value - old.value
                yield Change(position, *key, result.match_id, result.ended_at_ms, new, change)


def rating_message(mode: Mode.ValueType, rating: Rating) -> api.Rating:
    return api.Rating(
        game=BY_MODE[mode].api_game,
        mode=mode,
        value=rating.value,
        deviation=rating.shown_deviation,
        provisional=rating.provisional,
        matches=rating.matches,
    )


def change_message(change: Change) -> api.RatingChange:
    return api.RatingChange(
        match_id=change.match_id,
        ended_at_ms=change.ended_at_ms,
        rating=rating_message(change.mode, change.rating),
        change=change.change,
    )
