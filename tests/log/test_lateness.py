"""Picks that were accepted after their deadline."""

import pytest

from cardclash_engine.table.clock import closes_at_ms
from cardclash_engine.table.commands import Leave, Move, ResumeClock, StopClock
from cardclash_engine.table.events import OutageCause
from cardclash_log.export import export_one, match_lines
from cardclash_log.verify import WrongEventError, verify_log
from tests.audit.running import offline
from tests.support.matches import Play


def picked_late(late_ms, play=None):
    play = play or Play().deal()
    play.now_ms = closes_at_ms(play.table) + late_ms
    for seat in play.people:
        play.do(Move(seat, play.table.turn, play.any_move(seat)))
    return play


def test_a_pick_long_after_its_deadline_is_named_unless_it_is_allowed(tmp_path):
    play, file = picked_late(10_001).finish(), tmp_path / "late.jsonl"
    file.write_text(export_one(match_lines(play.id, play.stored)))
    text = offline.text("audit", "verify", file, code=1)
    assert "event 6: the move was accepted 10.001 s after its deadline" in text
    offline.run("audit", "verify", file, "--allow-late", 11)


def test_a_pick_that_waited_for_slow_probes_is_honest():
    verify_log(picked_late(10_000).finish().stored)


def test_a_pick_during_an_outage_is_honest():
    play = Play().deal().do(StopClock(OutageCause.DATABASE, 0), 100)
    verify_log(picked_late(15_000, play).do(ResumeClock()).finish().stored)


def test_a_stop_that_follows_excuses_a_pick_only_if_the_stall_began_in_time():
    def stopped(since_ms):
        play = picked_late(15_000).do(StopClock(OutageCause.WORKER, since_ms), 5)
        return play.do(ResumeClock()).finish().stored

    verify_log(stopped(5000))
    with pytest.raises(WrongEventError, match="after its deadline"):
        verify_log(stopped(20_000))


def test_an_ending_that_left_no_time_for_the_stop_excuses_no_more_than_the_grace():
    verify_log(picked_late(35_000).do(Leave(0)).stored)
    with pytest.raises(WrongEventError, match="after its deadline"):
        verify_log(picked_late(35_001).do(Leave(0)).stored)
