from dataclasses import replace

import pytest

from cardclash_matchmaker.activities.model import Activity
from cardclash_matchmaker.admission import model
from cardclash_matchmaker.admission.model import Applicant, Load, NotYetError, Pause, Standing
from tests.matchmaker.formats import FOR_FOUR, FOR_TWO

QUEUEING = Applicant("ann", FOR_TWO, for_quick_match=True)
HOSTING = Applicant("ann", FOR_TWO)
QUEUED = Activity("ann", ticket_id="t")
PLAYING = Activity("ann", ticket_id="t", match_id="m")


def test_the_first_early_exit_is_free_and_then_the_wait_doubles_up_to_an_hour():
    waits = [model.cooldown_s(recent_exits, 60) for recent_exits in range(9)]
    assert waits == [0, 60, 120, 240, 480, 960, 1920, 3600, 3600]


def test_no_number_of_exits_overflows_the_wait_or_turns_on_a_cooldown_that_is_off():
    assert (model.cooldown_s(10**6, 60), model.cooldown_s(10**6, 0)) == (3600, 0)


def test_only_leaving_a_paid_match_early_counts():
    assert model.counts_as_early_exit(left_early=True, fee=100)
    assert not model.counts_as_early_exit(left_early=True, fee=0)
    assert not model.counts_as_early_exit(left_early=False, fee=100)


def test_a_cooldown_keeps_a_player_from_quick_matches_only():
    cooling = Standing(cooldown_left_s=42)
    refusal = model.player_refusal(QUEUEING, cooling, endings_known=True)
    assert (refusal.reason, refusal.retry_after_s) == ("COOLDOWN", 42)
    assert model.player_refusal(HOSTING, cooling, endings_known=True) is None
    assert model.player_refusal(QUEUEING, Standing(), endings_known=True) is None


@pytest.mark.parametrize(
    ("activity", "doing"),
    [
        (QUEUED, "queued"),
        (PLAYING, "in a match"),
        (Activity("ann", lobby_id="l"), "in a lobby"),
        (Activity("ann", lobby_id="l", match_id="m"), "in a match"),
    ],
)
def test_a_player_has_one_activity(activity, doing):
    refusal = model.player_refusal(QUEUEING, Standing(activity, 42), endings_known=True)
    assert (refusal.reason, str(refusal)) == ("ALREADY_ACTIVE", f"you are already {doing}")


def test_a_player_whose_match_may_have_ended_is_asked_to_try_again():
    reasons = [
        model.player_refusal(QUEUEING, Standing(activity), endings_known=False).reason
        for activity in (PLAYING, QUEUED)
    ]
    assert reasons == ["UNAVAILABLE", "ALREADY_ACTIVE"]


@pytest.mark.parametrize(
    ("pause", "paused"),
    [
        (Pause(), [True, True, True]),
        (Pause(game=FOR_TWO.game), [True, True, False]),
        (Pause(fee=100), [True, False, True]),
        (Pause(fee=0), [False, True, False]),
        (Pause(FOR_TWO.game, 100), [True, False, False]),
    ],
)
def test_a_pause_stops_its_game_at_its_fee(pause, paused):
    formats = FOR_TWO, replace(FOR_TWO, fee=0), FOR_FOUR
    assert [model.is_paused([Pause(fee=7), pause], format) for format in formats] == paused


def test_resuming_a_part_lifts_no_wider_pause():
    assert Pause(game=1).covers(Pause(1, 100))
    assert not Pause(1, 100).covers(Pause(game=1))
    assert not Pause(game=1).covers(Pause(fee=100))


def test_tickets_and_lobbies_share_a_limit_and_matches_have_their_own():
    assert not model.is_full(Load(5, 4, matches=2), max_waiting=10, max_matches=3)
    assert model.is_full(Load(5, 5, matches=0), max_waiting=10, max_matches=3)
    assert model.is_full(Load(0, 0, matches=3), max_waiting=10, max_matches=3)


def test_a_pause_is_told_before_an_overload():
    assert model.server_refusal(FOR_TWO, [Pause()], has_room=False).reason == "MATCHMAKING_PAUSED"
    assert model.server_refusal(FOR_TWO, [], has_room=False).reason == "OVERLOADED"
    assert model.server_refusal(FOR_TWO, [], has_room=True) is None


def test_coins_that_are_on_their_way_are_waited_for():
    assert isinstance(model.funds_refusal("UNAVAILABLE"), NotYetError)
    for reason in ("INSUFFICIENT_FUNDS", "LOSS_LIMIT_REACHED"):
        assert model.funds_refusal(reason).reason == reason


@pytest.mark.parametrize(("matches", "wait_s"), [(0, 5), (50_000, 5), (90_000, 1), (100_000, 0)])
def test_matches_are_counted_more_often_as_they_near_their_limit(matches, wait_s):
    assert model.recount_in_s(matches, max_matches=100_000, longest_s=5) == wait_s
