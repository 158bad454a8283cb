import pytest

from cardclash_audit.report import Report
from cardclash_audit.significance import at_least_p
from tests.audit import crowd
from tests.audit.running import SAMPLES, offline
from tests.support.matches import NEW_YEAR_MS, played

DAY_MS = 86_400_000


def passed(count, fee, apart_ms, story="leaves", **options):
    report = Report(**options)
    for n in range(count):
        terms = {"fee": fee, "started_at_ms": NEW_YEAR_MS + n * apart_ms}
        report.add(played(story, n, people=["mule", "boss"], **terms).stored)
    return report.sections()["passed_coins"]


def test_the_binomial_tail_is_that_of_the_tables():
    assert at_least_p(9, 10, 0.5) == pytest.approx(11 / 1024)
    assert at_least_p(13, 13, 0.7) == pytest.approx(0.7**13)


def test_forty_thousand_coins_in_three_seconds_of_forfeits_are_found():
    [row] = passed(4, 10_000, 1000)
    assert (row["from_player_id"], row["to_player_id"]) == ("mule", "boss")
    assert (row["net_coins"], row["forfeits"]) == (40_000, 4)
    assert row["seconds"] <= 3
    assert row["signs"] == ["amount", "speed", "forfeits"]


def test_each_sign_has_its_threshold():
    assert passed(2, 10_000, 1000) == []
    assert passed(2, 10_000, 1000, large_coins=20_000)[0]["signs"] == ["amount"]
    assert passed(12, 100, DAY_MS)[0]["signs"] == ["forfeits"]
    assert passed(13, 100, DAY_MS)[0]["signs"] == ["forfeits", "count"]
    assert passed(5, 10_000, 1000, "leaves early") == passed(5, 0, 1000) == []


def test_every_planted_pair_in_a_crowd_is_found_and_few_honest_ones():
    found, by_count_alone = crowd.listed(100)
    planted = {kind: groups for kind, (groups, _) in crowd.PLANTED.items()}
    assert {kind: found[kind] for kind in planted} == planted
    assert sum(found[kind] for kind in crowd.HONEST if kind != "lopsided") <= 4
    assert sum(by_count_alone[kind] for kind in planted) < sum(planted.values())


def test_the_command_takes_the_amount():
    report = ("audit", "report", SAMPLES / "v1-card-clash.jsonl")
    assert offline.json(*report, "--large-coins", "1")["passed_coins"]
    assert "Pairs that seem to pass coins" in offline.text(*report)
