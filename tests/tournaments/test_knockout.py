"""A tournament's rules."""

import hashlib
import random
from pathlib import Path

import pytest

from cardclash_engine.table.commands import Connect, Disconnect
from cardclash_engine.table.events import EndReason
from cardclash_engine.tournament import commands, draw, pairings, prizes, reports, terms
from cardclash_engine.tournament.decide import MAX_ENTRIES_EACH, MAX_WITHDRAWALS, Refusal
from cardclash_engine.tournament.events import (
    NOBODY,
    CalledOff,
    CallOffReason,
    DecidedBy,
    Entry,
    Finished,
)
from cardclash_engine.tournament.state import rebuild
from cardclash_log.tournament import codec
from cardclash_log.tournament.rerun import rerun
from tests.support.matches import CLOCKS, Play
from tests.tournaments.brackets import TERMS, Bracket


def paid(ending):
    return [(place, prize) for _, place, prize in ending.standings]


def test_it_starts_when_full_or_at_its_time():
    full, timed = Bracket(size=4), Bracket()
    for player in "abcd":
        full.enter(player)
        timed.enter(player)
    timed.do(commands.Tick())
    assert full.state.pairings
    assert not timed.state.pairings
    assert timed.start().state.pairings
    assert full.enter("e") is full.do(commands.Withdraw("a")) is Refusal.STARTED


def test_with_fewer_than_four_it_is_called_off():
    cup = Bracket()
    cup.enter("gone")
    cup.do(commands.Withdraw("gone"))
    assert cup.start(3).state.ending == CalledOff(CallOffReason.TOO_FEW)
    assert cup.enter("late") is Refusal.ENDED


def test_an_entry_counts_once_and_cannot_come_back_after_its_withdrawal():
    cup, entry = Bracket(), commands.Enter(Entry("a", "first"))
    assert [cup.do(entry), cup.do(entry), cup.enter("a")] == [None, None, Refusal.ALREADY_ENTERED]
    cup.do(commands.Withdraw("a"))
    assert cup.do(entry) is Refusal.ENTRY_USED
    for _ in range(MAX_ENTRIES_EACH - 1):
        assert cup.enter("a") is None
        cup.do(commands.Retire("a"))
    assert cup.enter("a") is Refusal.TOO_MANY_ENTRIES
    assert cup.enter("b", bytes(33)) is Refusal.BAD_ENTRY
    assert cup.state.pool == 0


def test_a_crowd_that_comes_and_goes_cannot_grow_the_record_without_end():
    cup = Bracket()
    for player in "abcd":
        cup.enter(player)
    for number in range(MAX_WITHDRAWALS):
        assert cup.enter(f"p{number}") is None
        cup.do(commands.Withdraw(f"p{number}"))
    assert cup.enter("late") is Refusal.TOO_MANY_WITHDRAWALS
    assert len(cup.start().finish().standings) == 4


def test_every_size_of_draw_seats_everyone_once_and_spreads_the_byes():
    for count in range(4, 257, 3):
        entries = [Entry(f"p{n}", str(n)) for n in range(count)]
        slots = draw.first_round(bytes(32), entries)
        half = len(slots) // 2
        assert half < count <= len(slots)
        assert sorted(filter(None, slots)) == sorted(entry.player_id for entry in entries)
        assert NOBODY not in slots[::2]
        assert abs(slots[:half].count(NOBODY) - slots[half:].count(NOBODY)) <= 1


def test_the_draw_seed_opens_the_commitment_and_any_entrant_changes_the_draw():
    plain, stirred = Bracket(), Bracket()
    plain.enter("a")
    stirred.enter("a", b"x")
    assert plain.start(15).state.pairings != stirred.start(15).state.pairings
    assert hashlib.sha256(plain.state.draw_seed).digest() == draw.commitment(plain.state.seed)


def test_the_auditors_worked_example_is_the_draw():
    seed, entropy = bytes(range(32)), {"a": b"\x01", "c": b"\x02\x03"}
    entries = [Entry(who, who, entropy.get(who, b"")) for who in "abcdef"]
    slots = draw.first_round(draw.draw_seed_of(seed), entries)
    page = (Path(__file__).parents[2] / "docs/auditors/tournaments.md").read_text()
    for stated in (
        draw.draw_seed_of(seed).hex(),
        draw.commitment(seed).hex(),
        ", ".join(" v ".join(filter(None, slots[n : n + 2])) for n in range(0, 8, 2)),
        " ".join(str(draw.lot(seed, entries, pairing)) for pairing in range(7)),
    ):
        assert f"`{stated}`" in page


def test_what_is_shown_at_the_start_does_not_foretell_a_lot():
    agreed = 0
    for number in range(100):
        cup = Bracket(bytes([number]) * 32).start(4)
        guess = draw.lot(cup.state.draw_seed, list(cup.state.entries.values()), 0)
        for _ in range(3):
            assert cup.state.pairings[0].is_ready
            pairing = cup.play(0, EndReason.DRAWN, ())
        assert pairing.decided_by is DecidedBy.LOT
        agreed += pairing.winner == pairing.players[guess]
    assert 35 < agreed < 65


def test_a_pairing_is_ready_as_soon_as_both_of_its_feeders_are_decided():
    cup = Bracket().start(8)
    winners = cup.play(0).winner, cup.play(1, losers=(0,)).winner
    assert [p.number for p in pairings.ready_pairings(cup.state)] == [2, 3, 4]
    assert cup.state.pairings[4].players == winners
    assert cup.do(commands.CallMatch(5, "early")) is Refusal.NOT_READY


def test_an_outage_must_last_an_hour_to_decide_a_pairing_and_uses_up_no_drawn_match():
    cup = Bracket().start(4)
    began_ms = cup.now_ms
    cup.play(0, EndReason.DRAWN, ())
    cup.play(0, EndReason.DRAWN, ())
    while not cup.play(0, EndReason.OUTAGE, ()).decided_by:
        pass
    assert cup.state.pairings[0].decided_by is DecidedBy.LOT
    assert cup.now_ms - began_ms > 3_600_000


def test_whoever_does_not_come_forfeits():
    cup = Bracket().start(4)
    absent = cup.play(0, EndReason.ABANDONED, (0,))
    cup.do(commands.MissCall(1, (1,)))
    busy = cup.state.pairings[1]
    assert (absent.winner, busy.winner) == (absent.players[1], busy.players[0])
    assert absent.decided_by is busy.decided_by is DecidedBy.FORFEIT


@pytest.mark.parametrize(
    ("happened", "losers"),
    [
        ([], (0, 1)),
        ([Connect(0)], (1,)),
        ([Connect(0), Disconnect(1, cut_off=True)], ()),
        ([Disconnect(1, cut_off=True)], ()),
    ],
)
def test_nobody_is_absent_from_a_match_in_which_we_cut_somebody_off(happened, losers):
    play = Play(clocks=CLOCKS._replace(grace_ms=4000))
    for command in happened:
        play.do(command)
    table = play.wait_out().table
    outcomes = [seat.outcome for seat in table.ending.seats]
    assert reports.losers(outcomes, reports.absent_seats(table)) == losers


def test_two_who_stay_away_twice_are_both_out_and_share_their_places():
    cup = Bracket(fee=100).start(4)
    assert cup.play(0, EndReason.ABANDONED, (0, 1)).is_ready
    assert cup.play(0, EndReason.ABANDONED, (0, 1)).winner == NOBODY
    assert paid(cup.finish()) == [(1, 280), (2, 40), (2, 40), (2, 40)]


def test_a_retired_players_match_stands_and_the_next_is_forfeited():
    cup = Bracket().start(4)
    match_id, player = cup.call(0), cup.state.pairings[0].players[0]
    cup.do(commands.Retire(player))
    cup.do(commands.ReportMatch(match_id, EndReason.WON, (1,)))
    champion = cup.play(1).winner
    assert cup.state.ending.standings[:2] == ((champion, 1, 28), (player, 2, 12))


def test_a_report_that_comes_twice_does_not_decide_the_replay():
    cup = Bracket().start(4)
    first = cup.call(0)
    cup.do(commands.ReportMatch(first, EndReason.DRAWN))
    second = cup.call(0)
    cup.do(commands.ReportMatch(first, EndReason.WON, (0,)))
    cup.do(commands.CallMatch(0, first))
    assert cup.state.pairings[0].match_id == second
    assert cup.do(commands.CallMatch(1, first)) is Refusal.MATCH_USED


@pytest.mark.parametrize(
    ("pool", "split", "sizes", "expected"),
    [
        (101, (50, 30, 20), (1, 1, 2), [51, 30, 10, 10]),
        (90, (40, 30, 20, 10), (1, 1, 2), [40, 30, 10, 10]),
        (880, (40, 24, 20, 16), (1, 1, 2, 1), [400, 240, 100, 100, 40]),
        (101, (100,), (2, 2), [51, 50, 0, 0]),
    ],
    ids=["remainder", "no quarter-finals", "one quarter-final", "no champion"],
)
def test_prizes(pool, split, sizes, expected):
    ties = [["someone"] * size for size in sizes]
    assert [standing.prize for standing in prizes.standings(pool, split, ties)] == expected


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"size": 3}, "4 to 256 players, not 3"),
        ({"size": 257}, "not 257"),
        ({"split": (70, 20)}, "add up to 100 percent, not 90"),
        ({"split": (100, 0)}, "at least 1 percent"),
        ({"split": (50, 10, 40)}, "more than one who went further"),
        ({"split": (10,) * 10}, "at most 9 parts"),
        ({"house_coins": -1}, "cannot be negative"),
        ({"rules_version": 2}, "version 2"),
    ],
)
def test_bad_terms_are_named(change, words):
    [problem] = terms.problems(TERMS._replace(**change))
    assert words in problem


def at_random(seed):
    """A tournament in which anything may happen, in any order."""
    chance = random.Random(seed)
    split = chance.choice([(100,), (70, 30), (50, 20, 30), (35, 20, 20, 15, 10)])
    cup = Bracket(chance.randbytes(32), split=split, fee=chance.randrange(9), house_coins=seed % 50)
    players = [f"p{n}" for n in range(chance.randrange(5, 24))]
    for player in players:
        cup.enter(player, chance.randbytes(chance.randrange(33)))
    cup.do(commands.Withdraw(chance.choice(players)))
    cup.start()
    endings = [
        *[(EndReason.WON, (0,)), (EndReason.WON, (1,)), (EndReason.DRAWN, ())] * 2,
        *[(EndReason.ABANDONED, (0, 1))] * 2,
        (EndReason.LEFT_EARLY, (0,)),
        (EndReason.OUTAGE, ()),
        (None, ()),
    ]
    while not cup.state.ending:
        pairing = chance.choice([p for p in cup.state.pairings if p.is_ready or p.match_id])
        if (roll := chance.random()) < 0.03:
            cup.do(commands.Retire(chance.choice(players)))
        elif roll < 0.06:
            cup.do(commands.MissCall(pairing.number, chance.choice([(0,), (1,), (0, 1)])))
        elif roll < 0.062:
            cup.do(commands.CallOff(CallOffReason.OPERATOR))
        elif pairing.match_id:
            cup.do(commands.ReportMatch(pairing.match_id, *chance.choice(endings), b"head"))
        else:
            cup.call(pairing.number)
    return cup


def test_whatever_happens_it_ends_pays_the_pool_and_replays_from_its_bytes():
    for seed in range(100):
        cup = at_random(seed)
        stored = [codec.encode(event, at_ms) for at_ms, event in cup.log]
        assert list(codec.decode_all(stored)) == cup.log, seed
        assert rebuild(cup.log) == rerun(cup.log) == cup.state, seed
        if isinstance(cup.state.ending, Finished):
            players, places, coins = zip(*cup.state.ending.standings, strict=True)
            assert sorted(players) == sorted(cup.state.entries), seed
            assert sum(coins) == cup.state.pool, seed
            assert list(coins) == sorted(coins, reverse=True), seed
            assert all(place == places.index(place) + 1 for place in places), seed
