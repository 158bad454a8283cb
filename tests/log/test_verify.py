from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cardclash_engine.card_clash.model import Deal, Pick
from cardclash_engine.game import MadeBy
from cardclash_engine.randomness import fingerprint
from cardclash_engine.table import commands
from cardclash_engine.table import events as ev
from cardclash_log.chain import head_of
from cardclash_log.payments import Entry, Ledger
from cardclash_log.verify import WrongEventError, verify_exported, verify_log
from tests.log.forgery import changed, exported, fault_in, find
from tests.support.matches import SEATS, STORIES, Play, played, stored

WAYS = {
    "quick": {},
    "house": {"bots": [1]},
    "friends": {"kind": ev.Kind.FRIENDS},
    "friendly": {"kind": ev.Kind.FRIENDS, "fee": 0},
    "practice": {"kind": ev.Kind.PRACTICE, "bots": [0]},
}
every_mode = pytest.mark.parametrize("mode", SEATS)


@every_mode
@pytest.mark.parametrize("way", WAYS)
def test_every_way_to_play_and_to_end_verifies(mode, way):
    for seed, story in enumerate(STORIES):
        play = played(story, seed, mode, **WAYS[way])
        table = verify_exported(exported(play.log), head_of(play.stored))
        assert table.ending == play.table.ending


def test_those_stories_reach_every_ending_but_a_draw_and_every_maker_of_a_move():
    logs = [
        played(story, 1, mode, bots=bots).log
        for story in STORIES
        for mode in ("revealed", "blind", "1v1")
        for bots in ((), [1])
    ]
    events = [event for log in logs for _, event in log]
    assert {e.reason for e in events if isinstance(e, ev.MatchEnded)} == set(ev.EndReason) - {
        ev.EndReason.DRAWN
    }
    assert {e.made_by for e in events if isinstance(e, ev.Moved)} == set(MadeBy)
    assert {type(event) for event in events} == set(ev.Event.__args__)


@every_mode
def test_a_changed_score_is_caught(mode):
    log = played(mode=mode).log
    seq = find(log, ev.Revealed, turn=3)
    reveal = log[seq][1].reveal
    if mode in ("1v1", "2v2"):
        forged = reveal._replace(hp=(reveal.hp[0] + 1, reveal.hp[1]))
    else:
        forged = reveal._replace(plays=(reveal.plays[0]._replace(points=99), reveal.plays[1]))
    fault = fault_in(exported(changed(log, seq, reveal=forged)))
    assert fault.seq == seq
    assert "hp[0] is" in fault.problem or "plays[0].points is 99" in fault.problem


def test_a_changed_pick_is_caught_at_the_reveal_that_contradicts_it():
    log = played().log
    seq = find(log, ev.Moved, turn=4, seat=0)
    other = Pick((log[seq][1].move.slot + 1) % 4)
    assert fault_in(exported(changed(log, seq, move=other))).seq == find(log, ev.Revealed, turn=4)


def test_an_illegal_pick_is_caught_where_it_stands():
    log = played().log
    seq = find(log, ev.Moved, turn=4)
    fault = fault_in(exported(changed(log, seq, move=Pick(7))))
    assert (fault.seq, "NO_SUCH_CARD" in fault.problem) == (seq, True)


def test_another_legal_pick_with_all_that_follows_is_caught_only_by_the_head():
    def ending_with(slot):
        play = Play().deal()
        play.do(commands.Move(0, 1, Pick(slot)), 100)
        return play.turn(idle=[0]).finish()

    real, forged = ending_with(0), ending_with(1)
    verify_exported(exported(forged.log))
    assert "head" in fault_in(exported(forged.log), head=head_of(real.stored)).problem


@every_mode
def test_dropping_any_event_of_the_play_is_caught(mode):
    log = played(mode=mode).log
    for seq in range(find(log, ev.SeatReadied), len(log), 3):
        with pytest.raises(WrongEventError):
            verify_log(stored(log[:seq] + log[seq + 1 :]))


@every_mode
def test_swapping_or_repeating_events_is_caught(mode):
    log = played(mode=mode).log
    for seq in range(1, len(log) - 1, 5):
        swapped = [*log[:seq], log[seq + 1], log[seq], *log[seq + 2 :]]
        assert seq <= fault_in(exported(swapped)).seq <= seq + 1
        assert fault_in(exported([*log[: seq + 1], *log[seq:]])).seq == seq + 1


@every_mode
def test_a_cut_off_tail_names_the_first_missing_event(mode):
    log = played(mode=mode).log
    for kept in (1, 9, len(log) - 2, len(log) - 1):
        fault = fault_in(exported(log[:kept]))
        assert (fault.seq, "missing" in fault.problem) == (kept, True)


def test_nothing_may_follow_the_ending():
    log = played().log
    assert fault_in(exported([*log, (log[-1][0], ev.SeatLeft(0))])).seq == len(log)


@every_mode
def test_another_seed_does_not_give_the_deal(mode):
    log = played(mode=mode).log
    forged = exported(changed(log, 0, seed=bytes(32)))
    fault = fault_in(forged)
    assert (fault.seq, "the seed" in fault.problem) == (find(log, ev.Dealt), True)
    assert fault_in(forged, fingerprint=fingerprint(log[0][1].seed)).seq == 0


def test_a_stacked_deck_is_caught():
    log = played().log
    seq = find(log, ev.Dealt)
    stacked = Deal(tuple(sorted(log[seq][1].deal.deck)))
    assert fault_in(exported(changed(log, seq, deal=stacked))).seq == seq


@pytest.mark.parametrize("mode", ["revealed", "blind"])
def test_a_house_move_must_be_its_policys(mode):
    log = played(mode=mode, bots=[1]).log
    seq = find(log, ev.Moved, seat=1, turn=5)
    other = Pick((log[seq][1].move.slot + 1) % 4)
    fault = fault_in(exported(changed(log, seq, move=other)))
    assert (fault.seq, "the policy house/1" in fault.problem) == (seq, True)


def test_the_house_cannot_pass_its_own_choice_off_as_a_players():
    play = Play(bots=[1]).deal()
    play.do(commands.Move(1, 1, Pick(0)), 10).finish()
    assert fault_in(exported(play.log)).seq == find(play.log, ev.Moved)


@pytest.mark.parametrize("mode", ["revealed", "blind"])
def test_the_clocks_pick_must_follow_its_rule(mode):
    log = played("idle", mode=mode).log
    seq = find(log, ev.Moved, turn=2)
    other = Pick((log[seq][1].move.slot + 1) % 4)
    assert fault_in(exported(changed(log, seq, move=other))).seq == seq


def test_the_clock_may_not_play_before_the_deadline():
    log = played("idle").log
    seq = find(log, ev.Moved)
    early = [(at_ms - (n >= seq), event) for n, (at_ms, event) in enumerate(log)]
    assert fault_in(exported(early)).seq == seq


@every_mode
def test_a_wrong_payee_is_caught(mode):
    log = played(mode=mode).log
    first, *rest = log[-1][1].payouts
    payouts = (first._replace(account="player:thief"), *rest)
    fault = fault_in(exported(changed(log, len(log) - 1, payouts=payouts)))
    assert (fault.seq, "player:thief" in fault.problem) == (len(log) - 1, True)


def test_a_decided_match_cannot_be_called_void():
    log = played().log
    void = played("restart").table.ending
    assert fault_in(exported([*log[:-1], (log[-1][0], void)])).seq == len(log) - 1


@pytest.mark.parametrize(
    "change",
    [
        {"rules_version": 99},
        {"seed": b"short"},
        {"occupants": (ev.Occupant("a"),)},
        {"occupants": (ev.Occupant("a"), ev.Occupant("a"))},
        {"occupants": (ev.Occupant("a"), ev.Occupant(bot="cheat/1"))},
        {"kind": ev.Kind.PRACTICE},
    ],
)
def test_an_impossible_start_is_caught(change):
    assert fault_in(exported(changed(played().log, 0, **change))).seq == 0


def test_the_ledger_in_an_export_must_pay_what_the_log_says():
    play = played()
    [(winner, pot)] = play.table.ending.payouts
    at_ms = play.start.started_at_ms
    fees = [Entry(1, "fee", who.account, -100, at_ms) for who in play.start.occupants]
    fees += [Entry(1, "fee", f"pot:{play.id}", pot, at_ms)]

    def paying(account, head=None):
        paid = [Entry(2, "payout", f"pot:{play.id}", -pot, at_ms)]
        paid += [Entry(2, "payout", account, pot, at_ms)]
        return exported(play.log, Ledger(fees + paid, head or head_of(play.stored)))

    verify_exported(paying(winner))
    verify_exported(exported(play.log, Ledger(fees, head=None)))
    assert "house +200" in fault_in(paying("house")).problem
    assert "settlement" in fault_in(paying(winner, head=bytes(32))).problem


def test_readable_fields_must_be_the_hashed_bytes():
    log = played().log
    match, seq = exported(log), find(log, ev.Moved, turn=2)
    match.events[seq].readable["moved"]["move"]["card_clash"]["slot"] = 9
    fault = fault_in(match)
    assert (fault.seq, "moved.move.card_clash.slot reads 9" in fault.problem) == (seq, True)


def test_an_export_from_before_a_field_existed_still_verifies():
    match = exported(played(kind=ev.Kind.PRACTICE, bots=[1]).log)
    del match.events[0].readable["match_started"]["fee"]
    assert verify_exported(match).start.fee == 0


def test_without_a_new_chain_the_edited_event_itself_is_named():
    log = played().log
    seq = find(log, ev.Moved, turn=4)
    match = exported(log)
    edited = exported(changed(log, seq, move=Pick((log[seq][1].move.slot + 1) % 4))).events[seq]
    match.events[seq] = edited._replace(hash=match.events[seq].hash)
    assert fault_in(match).seq == seq
    assert fault_in(replace(exported(log), match_id="another")).seq == 0


LOGS = [played("eventful", 3, mode, bots=[1]).stored for mode in SEATS]


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(st.sampled_from(LOGS), st.integers(0, 30), st.integers(0, 9999), st.integers(1, 255))
def test_any_damaged_byte_is_a_named_fault_and_never_a_crash(events, seq, place, flip):
    damaged = bytearray(events[seq])
    damaged[place % len(damaged)] ^= flip
    with pytest.raises(WrongEventError):
        verify_log([*events[:seq], bytes(damaged), *events[seq + 1 :]], head_of(events))
