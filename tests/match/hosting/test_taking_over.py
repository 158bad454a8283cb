"""What a match's next worker does to its table."""

import pytest

from cardclash_engine.game import MadeBy
from cardclash_engine.table import commands
from cardclash_engine.table.clock import closes_at_ms, due_ms
from cardclash_engine.table.events import EndReason, Moved, Occupant, OutageCause
from cardclash_log.verify import verify_log
from cardclash_match.hosting.model import age_ms, taking_over
from tests.match.plays import logged
from tests.support.matches import CLOCKS, SEATS, Play, played


def take_over(play, after_ms, gap_ms=None):
    found = logged(play)
    gap_s = (after_ms if gap_ms is None else gap_ms) / 1000
    play.now_ms += after_ms
    for command in taking_over(found, gap_s, play.now_ms):
        play.do(command)
    return play


@pytest.mark.parametrize("mode", SEATS)
@pytest.mark.parametrize("bots", [(), (1,)])
def test_a_match_can_lose_its_worker_at_every_step_and_be_played_out(mode, bots):
    def crash():
        take_over(play, after_ms=11_000)
        for seat in play.people:
            play.do(commands.Connect(seat), 300)

    play = Play(mode=mode, bots=bots)
    crash()
    play.deal()
    while not play.table.ending:
        crash()
        play.turn()
    assert verify_log(play.stored).ending.reason in (EndReason.WON, EndReason.DRAWN)
    assert {e.made_by for _, e in play.log if isinstance(e, Moved)} <= {MadeBy.PLAYER, MadeBy.BOT}


def test_a_locked_pick_stays_and_the_other_seat_gets_a_whole_turn_once_it_is_back():
    play = Play().deal()
    locked = play.do(commands.Move(0, 1, play.any_move(0)), 4900).table.moves
    take_over(play, after_ms=11_000)
    assert due_ms(play.table) == play.now_ms + CLOCKS.grace_ms // 2 + CLOCKS.turn_ms
    play.do(commands.Connect(0), 100).do(commands.Connect(1), 2000)
    assert play.table.moves == locked
    assert closes_at_ms(play.table) == play.now_ms + CLOCKS.turn_ms


@pytest.mark.parametrize(
    ("gap_ms", "ends"), [(CLOCKS.grace_ms - 1, False), (CLOCKS.grace_ms, True)]
)
def test_the_grace_period_runs_from_the_workers_last_sign_of_life_not_the_last_event(gap_ms, ends):
    play = take_over(Play().deal(), after_ms=gap_ms + 4000, gap_ms=gap_ms)
    assert bool(play.table.ending) == ends
    if ends:
        assert verify_log(play.stored).ending.reason is EndReason.SERVER_RESTARTED
        assert play.table.stopped_since_ms == play.now_ms - gap_ms


def test_an_outage_that_was_under_way_counts_towards_the_grace_period():
    play = Play().deal()
    play.do(commands.StopClock(OutageCause.GATEWAYS, play.now_ms), 1500)
    take_over(play, after_ms=CLOCKS.grace_ms, gap_ms=1000)
    assert play.table.ending.reason is EndReason.SERVER_RESTARTED


def test_a_match_with_a_later_versions_bot_is_refunded():
    play = Play(bots=[1], occupants=(Occupant("someone"), Occupant(bot="later/9")))
    assert take_over(play, 1000).table.ending.reason is EndReason.SERVER_RESTARTED


def test_a_match_that_its_log_has_decided_is_ended_and_not_reopened():
    play = played()
    play.log.pop()
    found = logged(play)
    assert taking_over(found, 1, play.now_ms + 1000) == [commands.Abort(EndReason.SERVER_RESTARTED)]


@pytest.mark.parametrize(
    ("clock_ahead_ms", "gap_s", "since_last_event_ms"),
    [(0, 10, 11_000), (60_000, 10, 10_000), (-60_000, 10, 10_000), (0, 70, 11_000), (0, -50, 0)],
)
def test_one_stepped_clock_does_not_age_a_match_that_is_taken_over(
    clock_ahead_ms, gap_s, since_last_event_ms
):
    play = Play()
    play.deal()
    found = logged(play)
    wall_ms = found.table.start.started_at_ms + found.at_ms + 11_000 + clock_ahead_ms
    assert age_ms(found, gap_s, wall_ms) == found.at_ms + since_last_event_ms
