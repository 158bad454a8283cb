import random

import pytest

from cardclash_audit.report import Report
from cardclash_audit.significance import Shuffles, chi_squared_p, low_mean_p, sign_test_p
from cardclash_engine.card_clash.cards import DECK
from cardclash_engine.randomness import RandomStream
from cardclash_engine.table import commands
from cardclash_engine.table.events import EndReason, Outcome
from cardclash_log.review.games.card_clash import FAIR_HAND, HAND_DEVIATION
from tests.audit.running import SAMPLES, offline
from tests.support.matches import Play, played


def report_on(plays):
    report = Report()
    for play in plays:
        report.add(play.stored)
    return report.sections()


def p_of(orders):
    shuffles = Shuffles(DECK)
    for order in orders:
        shuffles.add(order)
    return chi_squared_p(shuffles.statistic(), shuffles.freedom)


def test_the_p_values_are_those_of_the_tables():
    assert chi_squared_p(124.342, 100) == pytest.approx(0.05, abs=1e-4)
    assert chi_squared_p(1143.917, 1000) == pytest.approx(0.001, abs=1e-5)
    assert sign_test_p(9, 1) == pytest.approx(22 / 1024)
    assert sign_test_p(5, 5) == 1


def test_fair_shuffles_get_evenly_spread_p_values():
    rng = random.Random(1)
    found = [p_of(rng.sample(DECK, 54) for _ in range(270)) for _ in range(60)]
    assert 0.4 < sum(found) / 60 < 0.6


def test_the_engines_shuffle_passes_and_one_that_is_off_by_one_fails():
    def never_in_place(stream):
        cards = list(DECK)
        for i in range(53, 0, -1):
            j = stream.below(i)
            cards[i], cards[j] = cards[j], cards[i]
        return cards

    keys = [n.to_bytes(32) for n in range(1000)]
    assert p_of(RandomStream(key, "deck").shuffled(DECK) for key in keys) > 0.01
    assert p_of(never_in_place(RandomStream(key, "deck")) for key in keys) < 1e-6


def test_shuffles_are_judged_only_once_there_are_enough():
    def verdicts(seeds, mode):
        plays = (played("leaves", seed, mode) for seed in seeds)
        return [row["verdict"] for row in report_on(plays)["shuffles"]]

    assert verdicts(range(5), "blind") == ["too few: the test needs 270"]
    assert verdicts(range(75), "1v1") == ["no sign of bias"]
    assert verdicts([1, 2, 3] * 90, "blind") == ["not uniform"]


def test_the_houses_results_are_counted_by_mode_and_fee():
    plays = [played(seed=seed, bots=[seed % 2], fee=500) for seed in range(8)]
    won = sum(p.table.ending.seats[n % 2].outcome is Outcome.WIN for n, p in enumerate(plays))
    others = [played("restart", mode="blind", bots=[0]), played(), played(mode="2v2", bots=[0, 1])]
    blind, revealed = report_on(plays + others)["house"]
    assert (blind["mode"], blind["fee"], blind["void"], blind["net_coins"]) == ("blind", 100, 1, 0)
    assert (revealed["won"], revealed["lost"]) == (won, 8 - won)
    assert revealed["net_coins"] == 500 * (2 * won - 8)


def test_voids_that_keep_rescuing_the_house_stand_out():
    plays = [Play(seed, bots=[1]).deal().turn() for seed in range(40)]
    losing = [play for play in plays if play.table.state.score[0]]
    [row] = report_on(p.do(commands.Abort(EndReason.SERVER_RESTARTED)) for p in losing)["voids"]
    assert (row["house_ahead"], row["house_behind"]) == (0, len(losing))
    assert row["p"] < 0.001


def test_a_player_who_leaves_bad_hands_stands_out_from_one_who_leaves_any():
    def hand(play):
        return sum(card.rank for card in play.table.state.hands[0])

    picky = [Play(seed, people=["picky", "x"]).deal() for seed in range(40)]
    hasty = [Play(seed, people=["hasty", "x"]).deal() for seed in range(40, 60)]
    leaving = [play.do(commands.Leave(0)) for play in hasty + [p for p in picky if hand(p) < 30]]
    everybody, *players = report_on(leaving)["early_leavers"]
    assert everybody["exits"] == len(leaving)
    assert [row["player_id"] for row in players if row["p"] < 0.001] == ["picky"]


def test_fair_hands_are_flagged_about_as_often_as_their_p_value_says():
    rng, ranks = random.Random(2), [card.rank for card in DECK]
    means = [sum(sum(rng.sample(ranks, 4)) for _ in range(10)) / 40 for _ in range(2000)]
    flagged = [low_mean_p(mean, 10, FAIR_HAND, HAND_DEVIATION) < 0.05 for mean in means]
    assert 0.035 < sum(flagged) / 2000 < 0.065


def test_coins_that_flow_one_way_name_the_pair():
    feeding = [played("leaves", seed, people=["mule", "boss"], fee=500) for seed in range(6)]
    even = [played("leaves", seed, people=["a", "b"][:: 1 - seed % 2 * 2]) for seed in range(8)]
    [row] = report_on(feeding + even)["one_way_pairs"]
    assert (row["from_player_id"], row["to_player_id"], row["net_coins"]) == ("mule", "boss", 3000)


def test_the_report_runs_on_a_file():
    assert offline.json("audit", "report", SAMPLES / "v1-card-clash.jsonl")["matches"] == 12
    assert "clash-cardz  1v1" in offline.text("audit", "report", SAMPLES / "v1-clash-cardz.jsonl")
