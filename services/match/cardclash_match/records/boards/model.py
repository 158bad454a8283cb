"""Which boards a player is on, and how ranks follow from counts.

A rank is one more than the number of players with a higher score. To find that without counting
players, each board keeps how many there are in each bucket of scores, at several widths.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta
from enum import StrEnum
from functools import lru_cache
from typing import NamedTuple

from cardclash_runtime.paging import MAX_KEY
from cardclash_runtime.periods import floor_ms, moment

# In place of a mode, whose rating a board would rank by.
XP = 0
# Each divides the next. A rank reads at most 31 buckets of each but the widest.
WIDTHS = (1, 32, 1024, 32_768)
NEVER_MS = MAX_KEY
DAY_MS = 86_400_000


class Span(StrEnum):
    WEEK = "week"
    MONTH = "month"
    ALL_TIME = "all"

    def bounds_ms(self, at_ms: int) -> tuple[int, int]:
        """Of the span that holds this moment, in UTC. A week begins on Monday."""
        return _bounds_ms(self, at_ms // DAY_MS)


@lru_cache(maxsize=256)
def _bounds_ms(span: Span, day_number: int) -> tuple[int, int]:
    day = moment(day_number * DAY_MS)
    if span is Span.WEEK:
        start = day - timedelta(days=day.weekday())
        return floor_ms(start), floor_ms(start + timedelta(days=7))
    if span is Span.MONTH:
        start = day.replace(day=1)
        return floor_ms(start), floor_ms((start + timedelta(days=31)).replace(day=1))
    return 0, NEVER_MS


class Board(NamedTuple):
    name: str  # such as "xp/week" or "rating-1/all"
    until_ms: int


class Score(NamedTuple):
    board: str
    until_ms: int
    player_id: str
    score: int


class Place(NamedTuple):
    """A board runs from the greatest of these down."""

    score: int
    player_id: str


class Ranked(NamedTuple):
    rank: int
    place: Place


class Earned(NamedTuple):
    """A player's XP of one day."""

    player_id: str
    day_ms: int
    xp: int


class Rated(NamedTuple):
    """A settled rating."""

    player_id: str
    mode: int
    rating: int
    played_at_ms: int


class CountChange(NamedTuple):
    board: str
    until_ms: int
    width: int
    bucket: int  # the score over the width, rounded down
    players: int


class Buckets(NamedTuple):
    width: int
    first: int
    last: int


_EVERYONE = Buckets(WIDTHS[-1], 0, MAX_KEY)


@dataclass(frozen=True)
class Question:
    board: Board
    player_id: str
    after: Place  # where the page starts
    limit: int
    neighbours: int


@dataclass(frozen=True)
class Answer:
    players: int
    page: Sequence[Ranked]
    around: Sequence[Ranked]  # the player between its neighbours, if it is on the board


def board_at(mode: int, span: Span, at_ms: int) -> Board:
    measure = "xp" if mode == XP else f"rating-{mode}"
    return Board(f"{measure}/{span}", span.bounds_ms(at_ms)[1])


def earliest_counted_ms(now_ms: int) -> int:
    return min(span.bounds_ms(now_ms)[0] for span in (Span.WEEK, Span.MONTH))


def scores_of(
    total_xp: Mapping[str, int], recent: Iterable[Earned], ratings: Iterable[Rated], now_ms: int
) -> list[Score]:
    """On each board that is not over. By a worker's clock a match may end in the next span."""
    xp = Counter({(board_at(XP, Span.ALL_TIME, now_ms), who): n for who, n in total_xp.items()})
    for earned in recent:
        for span in (Span.WEEK, Span.MONTH):
            xp[board_at(XP, span, earned.day_ms), earned.player_id] += earned.xp
    scores = [Score(*board, player_id, n) for (board, player_id), n in xp.items() if n > 0]
    scores += (
        Score(*board_at(one.mode, span, one.played_at_ms), one.player_id, max(one.rating, 0))
        for one in ratings
        for span in Span
    )
    return [score for score in scores if score.until_ms > now_ms]


def count_changes(old: Iterable[Score], new: Iterable[Score], now_ms: int) -> list[CountChange]:
    changes: Counter[tuple[str, int, int, int]] = Counter()
    for scores, change in ((old, -1), (new, 1)):
        for board, until_ms, _, score in scores:
            for width in WIDTHS if until_ms > now_ms else ():
                changes[board, until_ms, width, score // width] += change
    return [CountChange(*key, change) for key, change in changes.items() if change]


def buckets_above(score: int) -> Iterator[Buckets]:
    """Between them they hold each higher score once."""
    for width, wider in zip(WIDTHS, (*WIDTHS[1:], None), strict=True):
        last = (score // wider + 1) * (wider // width) - 1 if wider else MAX_KEY
        yield Buckets(width, score // width + 1, last)


def buckets_to_count(*stretches: Sequence[Place]) -> set[Buckets]:
    """What `answer_from_counts` needs."""
    tops = [places[0].score for places in stretches if places]
    return {_EVERYONE, *(b for top in tops for b in (Buckets(1, top, top), *buckets_above(top)))}


def answer_from_counts(
    page: Sequence[Place], around: Sequence[Place], players_in: Mapping[Buckets, int]
) -> Answer:
    def ranked(places: Sequence[Place]) -> list[Ranked]:
        if not places:
            return []
        top = places[0].score
        above = sum(players_in[buckets] for buckets in buckets_above(top))
        return with_ranks(places, above, players_in[Buckets(1, top, top)])

    return Answer(players_in[_EVERYONE], ranked(page), ranked(around))


def with_ranks(places: Sequence[Place], above_first: int, level_with_first: int) -> list[Ranked]:
    """`places` follow each other on a board, and may begin in the middle of a tie."""
    ranked: list[Ranked] = []
    rank, next_rank = above_first + 1, above_first + level_with_first + 1
    for place in places:
        if place.score != places[0].score:
            if place.score != ranked[-1].place.score:
                rank = next_rank
            next_rank += 1
        ranked.append(Ranked(rank, place))
    return ranked


def answer_among(places: Iterable[Place], question: Question) -> Answer:
    """For a board that is small enough to sort."""
    order = sorted(places, reverse=True)
    ranked = with_ranks(order, 0, sum(place.score == order[0].score for place in order))
    page = [one for one in ranked if one.place < question.after][: question.limit]
    own = next((n for n, place in enumerate(order) if place.player_id == question.player_id), None)
    if own is None:
        return Answer(len(order), page, ())
    reach = question.neighbours
    return Answer(len(order), page, ranked[max(0, own - reach) : own + reach + 1])
