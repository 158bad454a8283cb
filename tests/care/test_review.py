"""What staff are told of a stored match, sound or not."""

import pytest

from cardclash_engine.table import commands
from cardclash_engine.table import events as ev
from cardclash_gateway.admin.review import MAX_CONNECTION_MOMENTS, SETTLING_MS, review
from cardclash_log import chain, views
from cardclash_proto.v1.admin_pb2 import MatchRecord
from cardclash_proto.v1.wallet_pb2 import TRANSFER_KIND_FEE
from tests.log.forgery import changed, find
from tests.support.matches import NEW_YEAR_MS, SEATS, STORIES, Play, played, stored


def record_of(play):
    """As the match service would give it, with no pot."""
    summary, ending = views.summary(views.read_log(play.stored)), play.table.ending
    result = {
        "summary": summary,
        "head": chain.head_of(play.stored),
        "game": play.start.game,
        "fee": play.start.fee,
        "ending": ending.reason.value,
        "winners": [payout.account for payout in ending.payouts],
        "ended_at_ms": summary.ending.ended_at_ms,
    }
    return MatchRecord(match_id=play.id, has_log=True, events=play.stored, result=result)


def codes(told):
    return [flaw.code for flaw in told.flaws]


@pytest.mark.parametrize("mode", SEATS)
def test_however_a_match_went_it_is_told_in_full_and_from_every_seat(mode):
    for story in STORIES:
        play = played(story, mode=mode, fee=0)
        told = review(record_of(play), NEW_YEAR_MS)
        assert (codes(told), bool(told.explanation)) == ([], True), story
        assert [match.seat for match in told.seats] == list(range(SEATS[mode]))
        assert [moment.event for moment in told.moments] == play.stored
        for moment, (at_ms, event) in zip(told.moments, play.log, strict=True):
            assert moment.at_ms == at_ms
            if isinstance(event, ev.Moved | ev.Revealed | ev.MoveRefusedLate):
                assert moment.turn == event.turn


def test_a_forged_log_is_told_only_up_to_the_forgery():
    play = played(fee=0)
    record, seq = record_of(play), find(play.log, ev.Revealed, turn=3)
    record.events[:] = stored(changed(play.log, seq, turn=4))
    told = review(record, NEW_YEAR_MS)
    assert codes(told) == ["rewritten_log", "invalid_log"]
    assert (len(told.moments), list(told.seats), list(told.explanation)) == (seq, [], [])


@pytest.mark.parametrize("events", [[], [b"\xff"], [b""]])
def test_a_log_that_cannot_be_read_is_a_flaw_and_no_crash(events):
    record = record_of(played(fee=0))
    record.events[:] = events
    told = review(record, NEW_YEAR_MS)
    assert "damaged_log" in codes(told)
    assert not told.moments


def test_a_pot_may_be_open_just_after_its_match_and_no_longer():
    play = played()
    record = record_of(play)
    record.pot.open = True
    moves = [(who.account, -100) for who in play.start.occupants] + [(f"pot:{play.id}", 200)]
    for account, amount in moves:
        record.pot.entries.add(
            kind=TRANSFER_KIND_FEE, account=account, amount=amount, at_ms=play.start.started_at_ms
        )
    ended_ms = record.result.ended_at_ms
    assert "is on its way" in review(record, ended_ms + 1).explanation[-1]
    assert codes(review(record, ended_ms + SETTLING_MS)) == ["missing_payout"]


def test_a_flood_of_reconnections_is_cut_short_and_hides_no_move():
    play = Play(fee=0).deal()
    for _ in range(MAX_CONNECTION_MOMENTS // 2):
        play.do(commands.Disconnect(0)).do(commands.Connect(0))
    told = review(record_of(play.finish()), NEW_YEAR_MS)
    assert told.moments_left_out == len(play.people)
    assert len(told.moments) == len(play.log) - told.moments_left_out
    assert told.moments[-1].text.startswith("The match ends")
