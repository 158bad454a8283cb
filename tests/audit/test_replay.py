import re

import pytest

from cardclash_audit.replay import replay
from cardclash_engine.card_clash.model import Pick
from cardclash_engine.table import commands
from cardclash_engine.table.events import Dealt, Revealed
from tests.audit.running import LATE_PICK, offline
from tests.log.forgery import changed, exported, find
from tests.support.matches import SEATS, STORIES, Play, played

CARD = re.compile(r"\b(?:(?:10|[2-9JQKA])[CDHS]|Joker)\b")


def told(log, **options):
    return "\n".join(replay(exported(log), **options).lines())


def test_the_player_learns_why_the_clock_played_another_card():
    text = offline.text("audit", "replay", LATE_PICK)
    assert "seat 0 holds 5C 3H JD 7C" in text
    assert "clash 2 opens at 2.017 s, with its deadline at 7.017 s" in text
    assert "Seat 0 disconnects, and must be back by 38.617 s" in text
    assert "payout     +200  player:d76d4330" in text
    assert "Trouble on our side held the match up once" in text
    assert text.partition("For the player\n")[2].splitlines()[3::3] == [
        "In clash 2, Seat 0 picked 7C in slot 3, but that reached us 0.230 s too late, so the "
        "clock played 3H in slot 1: the weakest card, since none was highlighted.",
        "Seat 1 won, with 85 points to 80 after clash 15.",
    ]
    assert text.endswith("Each player paid 100 coins, and the pot of 200 went to Seat 1.\n")


def test_it_stops_at_an_event_and_shows_the_position():
    shown = offline.json("audit", "replay", LATE_PICK, "--at", 8)
    assert [moment["seq"] for moment in shown["timeline"]] == list(range(9))
    assert shown["position"][:2] == ["points: 0 to 10", "seat 0 holds 9C 3H JD 7C (Boosts: 1)"]
    assert (shown["ledger"], shown["explanation"]) == ([], [])
    assert "last event is 58" in offline.refusal("audit", "replay", LATE_PICK, "--at", 59)
    assert "seats 0 to 1" in offline.refusal("audit", "replay", LATE_PICK, "--as-seat", 2)


@pytest.mark.parametrize("mode", SEATS)
def test_every_ending_is_explained_with_its_coins(mode):
    for story in STORIES:
        play = played(story, 2, mode)
        for seat in (None, 1):
            *_, why, coins = replay(exported(play.log), seat=seat).explanation
            assert ("void" in why) == (
                play.table.ending.reason in ("abandoned", "server_restarted", "outage", "expired")
            )
            assert ("back in full" in coins) == (not play.table.ending.payouts)


def test_a_team_is_told_its_shares():
    assert re.search(
        r"pot of 400 went to Seat . and Seat ., 200 each", told(played(mode="2v2").log)
    )


@pytest.mark.parametrize(("mode", "own"), [("revealed", 4), ("blind", 0)])
def test_a_seat_sees_only_the_cards_that_it_saw(mode, own):
    log = played(mode=mode).log
    deck = [card.code for card in log[find(log, Dealt)][1].deal.deck]
    seen = replay(exported(log), at=find(log, Revealed) - 1, seat=0)
    for text in ("\n".join(seen.lines()), str(seen.as_json())):
        assert set(CARD.findall(text)) == set(deck[0:8:2][:own])
        assert log[0][1].seed.hex() not in text


def test_a_seat_sees_the_same_whatever_its_opponent_has_locked_in():
    def seen_after(pick):
        log = Play().deal().do(commands.Move(1, 1, pick), 100).turn().finish().log
        return replay(exported(log), at=find(log, Revealed) - 1, seat=0).as_json()

    assert seen_after(Pick(0)) == seen_after(Pick(2))


def test_a_seat_is_not_told_of_its_opponents_late_pick_or_coins():
    assert "Refused as late" in offline.text("audit", "replay", LATE_PICK, "--as-seat", 0)
    other = offline.json("audit", "replay", LATE_PICK, "--as-seat", 1)
    assert "late" not in str(other)
    assert {entry["account"][:15] for entry in other["ledger"]} == {"player:d76d4330"}


def test_a_seat_sees_no_draw_pile_in_clash_cardz():
    log = played(mode="2v2").log
    assert told(log).count("pile, top first") == 4
    assert re.findall(r"seat .'s (?:pile|deck)", told(log, seat=2)) == ["seat 2's deck"]


def test_a_forged_log_is_told_up_to_its_fault_and_not_explained():
    log = played().log
    seq = find(log, Revealed, turn=2)
    forged = replay(exported(changed(log, seq, turn=9)))
    assert forged.problem.startswith(f"event {seq}:")
    assert (forged.moments[-1].seq, forged.explanation) == (seq - 1, [])


def test_a_player_is_told_when_its_lost_connection_was_our_fault():
    def explained(cut_off):
        play = Play().deal().do(commands.Disconnect(0, cut_off), 100).do(commands.Connect(0), 100)
        return " ".join(replay(exported(play.turn().finish().log)).explanation)

    assert "Seat 0 lost their connection through a fault on our side" in explained(cut_off=True)
    assert "our side" not in explained(cut_off=False)
