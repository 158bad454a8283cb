"""Spans, scores and ranks, with no server."""

import random
from datetime import UTC, datetime

import pytest

from cardclash_match.records.boards import model
from cardclash_match.records.boards.model import Earned, Place, Rated, Span
from cardclash_runtime.periods import floor_ms


def at(text):
    return floor_ms(datetime.fromisoformat(text).replace(tzinfo=UTC))


@pytest.mark.parametrize(
    ("span", "now", "start", "end"),
    [
        (Span.WEEK, "2027-01-03 23:59:59.999", "2026-12-28", "2027-01-04"),
        (Span.WEEK, "2027-01-04", "2027-01-04", "2027-01-11"),
        (Span.MONTH, "2026-12-31 23:59:59.999", "2026-12-01", "2027-01-01"),
        (Span.MONTH, "2027-01-31", "2027-01-01", "2027-02-01"),
        (Span.MONTH, "2028-02-29", "2028-02-01", "2028-03-01"),
    ],
)
def test_a_week_begins_on_monday_and_a_month_on_the_first_in_utc(span, now, start, end):
    assert span.bounds_ms(at(now)) == (at(start), at(end))


def scores(now, total=0, earned=(), rated=()):
    recent = [Earned("ann", at(day), xp) for day, xp in earned]
    ratings = [Rated("ann", 1, rating, at(day)) for day, rating in rated]
    found = model.scores_of({"ann": total}, recent, ratings, at(now))
    return sorted((score.board, score.score) for score in found)


def test_a_week_that_began_last_month_counts_its_days_of_that_month():
    assert model.earliest_counted_ms(at("2027-01-02")) == at("2026-12-28")
    earned = [("2026-12-30", 30), ("2027-01-01", 10)]
    assert scores("2027-01-02", 95, earned) == [("xp/all", 95), ("xp/month", 10), ("xp/week", 40)]


def test_no_xp_is_no_place():
    assert scores("2027-01-02", 0, [("2027-01-01", 0)]) == []


def test_a_rating_is_on_the_boards_of_the_spans_that_hold_its_last_match():
    rated = [("2027-01-08", 1610)]
    assert len(scores("2027-01-10", rated=rated)) == 3
    assert scores("2027-01-11", rated=rated) == [("rating-1/all", 1610), ("rating-1/month", 1610)]
    assert scores("2027-02-01", rated=rated) == [("rating-1/all", 1610)]


def test_a_match_that_ends_just_ahead_of_the_clock_is_kept_for_the_next_week():
    [week] = [
        score
        for score in model.scores_of(
            {}, [Earned("ann", at("2027-01-11"), 30)], [], at("2027-01-10")
        )
        if score.board == "xp/week"
    ]
    assert week.until_ms == at("2027-01-18")


@pytest.mark.parametrize("seed", range(5))
def test_the_buckets_above_a_score_hold_each_higher_score_once(seed):
    rng = random.Random(seed)
    edges = [n * width + by for width in model.WIDTHS for n in (1, 2, 31) for by in (-1, 0, 1)]
    numbers = edges + [rng.randrange(200_000) for _ in range(20)]
    for score in numbers:
        ranges = list(model.buckets_above(score))
        assert all(r.last - r.first < 32 for r in ranges[:-1])
        for other in numbers:
            assert sum(r.first <= other // r.width <= r.last for r in ranges) == (other > score)


@pytest.mark.parametrize("seed", range(5))
def test_any_stretch_of_a_board_gets_the_ranks_of_a_plain_sort(seed):
    rng = random.Random(seed)
    order = sorted((Place(rng.randrange(8), str(n)) for n in range(25)), reverse=True)
    ranks = [1 + sum(other.score > place.score for other in order) for place in order]
    for start, first in enumerate(order):
        level = sum(place.score == first.score for place in order)
        ranked = model.with_ranks(order[start:], ranks[start] - 1, level)
        assert [one.rank for one in ranked] == ranks[start:]
