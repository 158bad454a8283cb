"""The matchmaker's own rules about tournaments, and what it shows of them."""

import random
from collections import Counter

from cardclash_engine.table.events import EndReason
from cardclash_engine.tournament import commands, pairings
from cardclash_matchmaker.brackets import model
from cardclash_matchmaker.brackets.model import Repeat, Stage
from cardclash_matchmaker.tournaments import views
from tests.tournaments.brackets import Bracket


def test_a_repeat_keeps_its_rhythm_and_skips_what_was_missed():
    repeat = Repeat("r", b"", every_ms=60, last_start_ms=1000)
    starts = [model.next_start_ms(repeat, now_ms) for now_ms in (1000, 1059, 1060, 7001)]
    assert starts == [1060, 1060, 1120, 7060]


def test_what_passes_covers_each_loss_and_is_never_more_than_the_fee():
    rng = random.Random(1)
    for _ in range(50):
        fee, split = rng.choice([1, 75, 500]), rng.choice([(100,), (70, 30), (40, 30, 30)])
        ending = Bracket(fee=fee, split=split).start(rng.randint(4, 20)).finish()
        prizes, lost = {s.player_id: s.prize for s in ending.standings}, Counter()
        for (low, high), coins in model.passed(fee, prizes).items():
            assert low < high and 0 < abs(coins) <= fee
            lost[low if coins > 0 else high] += abs(coins)
        assert all(lost[player] >= fee - prize for player, prize in prizes.items())


def test_a_player_is_held_for_just_as_long_as_it_may_play_and_never_sees_the_seed():
    rng = random.Random(2)
    for _ in range(30):
        cup = Bracket(seed=rng.randbytes(32)).start(rng.randint(4, 13))
        while ready := pairings.ready_pairings(state := cup.state):
            parts = views.parts(state)
            held = {player for player, part in parts.items() if part.stage is Stage.IN_PLAY}
            assert held == {p for p in state.entries if state.pairing_of(p)} - state.retired
            for shown in (views.summary(state, 1, 0), views.bracket(state, parts)):
                assert state.seed not in shown.SerializeToString()
            if rng.random() < 0.2:
                cup.do(commands.Retire(rng.choice(sorted(held))))
            else:
                cup.play(rng.choice(ready).number, EndReason.WON, (rng.randrange(2),))
        assert {part.stage for part in views.parts(cup.state).values()} == {Stage.OVER}


def test_lateness_counts_from_the_starting_time_and_then_from_the_last_look():
    cup = Bracket()
    start_ms = cup.state.terms.starts_at_ms
    assert not model.is_too_late(cup.state, 0, start_ms + 900, 900)
    assert model.is_too_late(cup.state, 0, start_ms + 901, 900)
    assert not model.is_too_late(cup.start(4).state, start_ms + 5000, start_ms + 5900, 900)
    assert model.is_too_late(cup.state, start_ms + 5000, start_ms + 5901, 900)
