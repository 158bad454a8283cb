import json
import random

import pytest

from cardclash_engine.table.events import Kind, Outcome
from cardclash_lab.ratings import LEAGUES, rank_correlation, simulate
from cardclash_match.records.ratings.model import Rating, changes, rate, result_of
from cardclash_proto.v1.common_pb2 import MATCH_KIND_TOURNAMENT
from tests.match.plays import summary
from tests.stack.commands import cardclash
from tests.support.matches import played

WIN, LOSS, DRAW = Outcome.WIN, Outcome.LOSS, Outcome.DRAW
NEW = Rating()


def settled(value):
    return Rating(value * 10**6, 50 * 10**6, 100, provisional=False)


def moves(story, mode="revealed", **options):
    """By seat, for those whose ratings it moves."""
    ended = summary(played(story, 1, mode, **options))
    seats = [player.id for player in ended.players]
    result = result_of(ended)
    return {
        seats.index(c.player_id): c.change for c in changes({}, [(0, result)] if result else [])
    }


def test_the_numbers_never_change():
    """A rebuild would rewrite every player's past. So mind an upgrade of openskill."""
    assert rate([NEW, settled(1700)], [WIN, LOSS]) == [
        Rating(1_599_631_356, 187_833_620, 1, True),
        Rating(1_693_689_052, 50_168_947, 101, False),
    ]
    assert rate([NEW, settled(1700)], [DRAW, DRAW]) == [
        Rating(1_525_955_061, 187_833_620, 1, True),
        Rating(1_698_355_929, 50_168_947, 101, False),
    ]
    assert rate([NEW, settled(1700), settled(1400), NEW], [LOSS, WIN, LOSS, WIN]) == [
        Rating(1_465_579_311, 192_825_036, 1, True),
        Rating(1_702_180_309, 50_244_868, 101, False),
        Rating(1_397_819_691, 50_244_868, 101, False),
        Rating(1_534_420_689, 192_825_036, 1, True),
    ]


@pytest.mark.parametrize("mode", ["revealed", "1v1", "2v2"])
def test_a_quick_match_between_people_moves_each_side_its_own_way(mode):
    ending = summary(played("played out", 1, mode)).ending
    signs = {seat: change > 0 for seat, change in moves("played out", mode).items()}
    assert signs == {n: seat.xp == 30 for n, seat in enumerate(ending.seats)}


def test_a_tournament_match_counts():
    ended = summary(played(fee=0))
    ended.kind = MATCH_KIND_TOURNAMENT
    assert result_of(ended)


@pytest.mark.parametrize(
    "options",
    [
        {"mode": "blind"},
        {"kind": Kind.FRIENDS},
        {"kind": Kind.PRACTICE, "bots": [1]},
        {"bots": [1]},
        {"mode": "2v2", "bots": [3]},
    ],
    ids=str,
)
def test_luck_friends_and_bots_do_not_count(options):
    assert moves("leaves", **options) == {}


@pytest.mark.parametrize("story", ["all drop", "nobody comes", "restart", "outage", "expired"])
def test_a_void_match_does_not_count(story):
    assert result_of(summary(played(story))) is None


@pytest.mark.parametrize("story", ["leaves", "drops"])
def test_a_forfeit_is_a_loss(story):
    assert moves(story) == {0: -60, 1: 60}


def test_leaving_before_the_first_reveal_costs_the_leaver_and_gives_nobody_anything():
    assert moves("leaves early") == {0: -60}


def test_a_draw_brings_two_ratings_closer():
    low, high = rate([settled(1400), settled(1700)], [DRAW, DRAW])
    assert 1400 < low.value < high.value < 1700
    assert [rating.value for rating in rate([NEW, NEW], [DRAW, DRAW])] == [1500, 1500]


def test_a_rating_settles_after_a_dozen_matches_and_stays_settled():
    own = NEW
    while own.provisional:
        own, _ = rate([own, settled(1500)], [DRAW, DRAW])
    assert 5 <= own.matches <= 12
    # Such wins teach nothing, and the doubt that each match adds builds up.
    for _ in range(100):
        own, _ = rate([own, settled(0)], [WIN, LOSS])
    assert own.shown_deviation > 120
    assert not own.provisional


def test_a_win_never_costs_and_the_seats_do_not_matter():
    rng = random.Random(0)
    for _ in range(200):
        seats = rng.choice((2, 4))
        before = [
            Rating(rng.randrange(3000 * 10**6), rng.randrange(30 * 10**6, 200 * 10**6))
            for _ in range(seats)
        ]
        outcomes = [WIN, LOSS] * (seats // 2)
        after = rate(before, outcomes)
        for old, new, outcome in zip(before, after, outcomes, strict=True):
            assert new.mean >= old.mean if outcome is WIN else new.mean <= old.mean
        assert rate(before[::-1], outcomes[::-1]) == after[::-1]


def test_rank_correlation_shares_ranks_between_ties():
    assert rank_correlation([1, 2, 3], [1, 10, 1000]) == pytest.approx(1)
    assert rank_correlation([1, 2, 3, 4], [9, 5, 5, 1]) == pytest.approx(-0.9487, abs=1e-4)
    assert rank_correlation([1, 2], [5, 5]) == 0


@pytest.mark.parametrize("league", ["dice", "team-dice"])
def test_ratings_find_the_order_of_players_of_known_strength(league):
    *_, last = simulate(LEAGUES[league], players=40, rounds=60, seed=1)
    assert last.rank_correlation > 0.9
    assert last.settled == 40


def test_the_command_rates_bots_by_real_matches():
    done = cardclash("simulate", "ratings", "--players", "9", "--rounds", "25", "--json")
    assert done.returncode == 0, done.stderr
    early, late = json.loads(done.stdout)["after"]
    assert (early["rounds"], late["rounds"]) == (10, 25)
    assert late["rank_correlation"] > 0.5
