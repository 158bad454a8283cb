from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cardclash_engine.card_clash.model import Pick
from cardclash_engine.game import MadeBy, Refusal
from cardclash_engine.table import commands as do
from cardclash_engine.table.clock import closes_at_ms, due_ms
from cardclash_engine.table.decide import decide
from cardclash_engine.table.events import EndReason, Moved, MoveRefusedLate, OutageCause
from cardclash_engine.table.state import rebuild
from cardclash_engine.table.view import view
from cardclash_log import codec
from tests.support.matches import Play


def started(**options):
    """After the first reveal, at the moment when the second clash opens."""
    play = Play(**options).deal().turn()
    play.now_ms = play.table.opens_at_ms
    return play


def refusal(play, command):
    return decide(play.table, command, play.now_ms).refusal


def fate(play):
    ending = play.table.ending
    return ending.reason, [(seat.outcome, seat.coins, seat.xp) for seat in ending.seats]


def test_the_deal_waits_for_every_player_but_only_five_seconds():
    play = Play().do(do.Connect(0)).do(do.Connect(1)).do(do.Ready(0, b"mine"))
    assert play.table.turn == 0
    assert (play.tick().table.turn, play.now_ms) == (1, 5000)
    assert play.do(do.Ready(1, b"late")).table.entropy == (b"mine", b"")


def test_a_pick_during_the_reveal_pause_is_refused():
    play = Play().deal().turn()
    play.now_ms = play.table.opens_at_ms - 1
    assert refusal(play, do.Move(0, 2, Pick(0))) is Refusal.CLASH_NOT_OPEN


def test_one_late_pick_a_clash_goes_on_record():
    play = started().turn(idle=[0])
    play.do(do.Move(0, 2, Pick(1))).do(do.Move(0, 2, Pick(2)))
    assert [e for _, e in play.log if isinstance(e, MoveRefusedLate)] == [
        MoveRefusedLate(0, 2, Pick(1))
    ]


def test_twenty_five_seconds_away_forfeit_and_coming_back_resets_them():
    play = started().do(do.Disconnect(0)).turn(idle=[0]).turn(idle=[0])
    play.do(do.Connect(0)).do(do.Disconnect(0), 10)
    went_ms = play.now_ms
    assert fate(play.wait_out()) == (EndReason.DISCONNECTED, [("loss", 0, 0), ("win", 200, 30)])
    assert play.now_ms - went_ms == 25_000


@pytest.mark.parametrize(("gap_ms", "reason"), [(250, "abandoned"), (251, "disconnected")])
def test_if_both_go_the_first_loses_unless_they_go_together(gap_ms, reason):
    play = started().do(do.Disconnect(1)).do(do.Disconnect(0), gap_ms).wait_out()
    assert fate(play)[0] == reason
    assert play.table.ending.seats[1].coins == (100 if reason == "abandoned" else 0)


def test_a_match_that_reaches_its_end_first_keeps_its_result():
    play = started()
    while play.table.turn < 15:
        play.turn()
    assert fate(play.do(do.Disconnect(0)).finish(idle=[0]))[0] is EndReason.WON


def test_a_connected_seat_that_does_nothing_never_forfeits():
    assert fate(Play().deal().wait_out())[0] is EndReason.WON


def test_staying_away_before_the_first_reveal_is_void():
    play = Play(clocks=Play().start.clocks._replace(grace_ms=3000)).do(do.Connect(1)).wait_out()
    assert fate(play) == (EndReason.ABANDONED, [("void", 100, 0)] * 2)


def test_a_restart_after_the_deciding_reveal_pays_the_winner():
    play = Play().deal().finish()
    before_ending = rebuild(play.log[:-1])
    decision = decide(before_ending, do.Abort(EndReason.SERVER_RESTARTED), play.now_ms)
    assert decision.events == (play.table.ending,)


def test_an_outage_stops_the_clock_and_the_clash_reopens_in_full():
    play = started()
    play.do(do.StopClock(OutageCause.DATABASE, play.now_ms), 1500).do(do.Tick(), 20_000)
    assert play.table.turn == 2
    assert closes_at_ms(play.do(do.ResumeClock()).table) == play.now_ms + 5000


def test_an_outage_of_twenty_five_seconds_voids_the_match():
    play = started()
    play.do(do.StopClock(OutageCause.WORKER, play.now_ms), 25_000).do(do.ResumeClock())
    assert fate(play) == (EndReason.OUTAGE, [("void", 100, 0)] * 2)


def test_the_clock_waits_for_a_seat_that_we_cut_off():
    play = started().do(do.Disconnect(0, cut_off=True), 4900).do(do.Tick(), 9000)
    assert play.table.turn == 2
    assert closes_at_ms(play.do(do.Connect(0)).table) == play.now_ms + 5000


def test_staying_away_after_an_outage_earns_no_refund():
    play = started()
    play.do(do.StopClock(OutageCause.GATEWAYS, play.now_ms))
    play.do(do.Disconnect(0, cut_off=True)).do(do.ResumeClock(), 20_000)
    back_ms = play.now_ms
    assert fate(play.wait_out())[0] is EndReason.DISCONNECTED
    assert play.now_ms - back_ms == 25_000


def test_the_houses_move_and_its_timing_ignore_the_players_pick():
    def house_move(player_does):
        play = started(bots=[1])
        player_does(play)
        play.tick()
        return next((at, e) for at, e in reversed(play.log) if isinstance(e, Moved) and e.seat)

    moves = {house_move(lambda p, s=slot: p.do(do.Move(0, 2, Pick(s)))) for slot in range(4)}
    assert moves == {house_move(lambda play: None)}
    assert moves.pop()[1].made_by is MadeBy.BOT


def test_a_winning_team_splits_the_pot_and_the_house_is_one_payee():
    for seed in range(20):
        ending = Play(seed, "2v2", bots=[1, 2, 3]).deal().finish().table.ending
        assert sum(seat.coins for seat in ending.seats) == 400
        assert {p.account[:6]: p.coins for p in ending.payouts} in (
            {},
            {"house": 400},
            {"player": 200, "house": 200},
        )


SEATS = st.integers(0, 1)
STEPS = st.lists(
    st.tuples(
        st.integers(0, 3000),
        st.one_of(
            st.tuples(SEATS, st.integers(-1, 1), st.builds(Pick, st.integers(0, 4), st.booleans())),
            st.builds(do.Connect, SEATS),
            st.builds(do.Disconnect, SEATS, st.booleans()),
            st.builds(do.Ready, SEATS, st.binary(max_size=32)),
            st.sampled_from([do.Tick(), do.ResumeClock(), do.StopClock(OutageCause.WORKER, 0)]),
        ),
    ),
    max_size=60,
)


def play_steps(seed, mode, steps):
    play = Play(seed, mode)
    for wait_ms, step in steps:
        if isinstance(step, tuple):
            step = do.Move(step[0], max(0, play.table.turn + step[1]), step[2])
        play.do(step, wait_ms)
    return play


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(st.integers(0, 999), st.sampled_from(["revealed", "blind"]), STEPS)
def test_any_match_ends_hands_out_its_whole_pot_and_rebuilds_from_its_bytes(seed, mode, steps):
    play = play_steps(seed, mode, steps)
    assert rebuild(codec.decode_all(play.stored)) == play.table
    play.wait_out()
    assert sum(seat.coins for seat in play.table.ending.seats) == 200
    assert due_ms(play.table) is None
    assert refusal(play, do.Leave(0)) is Refusal.MATCH_OVER


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(st.integers(0, 999), st.integers(0, 8), st.integers(0, 3), st.booleans())
def test_a_view_does_not_depend_on_the_opponents_secret_pick_or_the_seed(seed, turns, slot, boost):
    play = Play(seed, "blind").deal()
    for _ in range(turns):
        play.turn()
    table, at_ms = play.table, play.table.opens_at_ms
    boost = boost and table.state.boosts[1] > 0
    twin = table._replace(key=b"", start=replace(table.start, seed=b""))

    one = decide(table, do.Move(1, table.turn, Pick(0)), at_ms).table
    other = decide(twin, do.Move(1, table.turn, Pick(slot, boost)), at_ms).table

    assert view(one, 0) == view(other, 0)
    assert view(one, 0).seats[1].acted
