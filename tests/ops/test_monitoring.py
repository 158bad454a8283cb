"""One stack under load, watched by real Prometheus. The tests run in order: health, then drills."""

import asyncio
import json
import re
import signal
import subprocess
from contextlib import ExitStack, contextmanager

import pytest

from cardclash import AuthenticationError, Client, Mode
from cardclash_ops.overview import Replica, figures
from cardclash_runtime.bus.subjects import SERVICES
from cardclash_stack.prometheus import RULES
from tests.ops.tools import DEPLOY, ROOT, answer, get, in_background, promtool, run
from tests.ops.watcher import SPEED, Watcher, watching
from tests.stack.commands import cardclash, refusal, wait_until
from tests.support.stack import Stack

DRILLED = {"ServiceDown", "NatsUnreachable", "LedgerImbalance", "HouseEmpty"}
# On the faster clock, one minute on a busy machine rightly fires these.
ABOUT_SPEED = {"ReplicaOverloaded", "RevealsSlow"}
HOUSE_GRANT = 10_000_000


@pytest.fixture(scope="module")
def stack():
    with Stack({"reveal_pause_s": 0, "sweep_s": 5 / SPEED}, monitoring=True) as stack:
        yield stack
        stack.assert_books_balance()


async def do_what_the_bench_does_not(stack):
    """Be refused, and wait for a timer: the one after which a bot moves."""
    async with Client(stack.grpc) as client:
        with pytest.raises(AuthenticationError):
            await client.account.log_in("nobody", "no password")
        await client.account.sign_in_as_guest()
        match = await client.practice(Mode.REVEALED)
        turn = await anext(match.turns())
        await turn.lock_in(min(turn.hand))
        await turn.revealed()
        await match.leave()


@pytest.fixture(scope="module")
def load(stack):
    """A function that replaces the players with some who think for that long."""
    with ExitStack() as playing:

        def load(think):
            playing.close()
            options = "--matches=1000000", "--concurrency=4", "--mode=mix", f"--think={think}"
            playing.enter_context(in_background("bench", *options, data_dir=stack.data_dir))

        yield load


@pytest.fixture(scope="module")
def watcher(stack, load, tmp_path_factory):
    with watching(stack, tmp_path_factory.mktemp("watcher")) as watcher:
        load("0.02-0.1")
        asyncio.run(do_what_the_bench_does_not(stack))
        wait_until(lambda: watcher.query("sum(increase(cardclash_matches_ended_total[1m])) > 3"))
        yield watcher


@pytest.fixture(scope="module")
def own(stack):
    """The Prometheus of `up --monitoring`, with the real durations."""
    return Watcher(stack.process("prometheus").address)


def panel_queries():
    for file in sorted(DEPLOY.glob("grafana/dashboards/*.json")):
        for panel in json.loads(file.read_text())["panels"]:
            for target in panel.get("targets", ()):
                yield panel["title"], target["expr"].replace("$__rate_interval", "5m")


def test_every_panels_query_returns_numbers(watcher):
    def has_numbers(query):
        return any(series["value"][1] != "NaN" for series in watcher.query(query))

    empty = list(panel_queries())
    assert len(empty) > 50

    def all_have_data():
        empty[:] = [(title, query) for title, query in empty if not has_numbers(query)]
        return not empty

    try:
        wait_until(all_have_data)
    finally:
        assert empty == []


def test_every_metric_that_the_rules_and_the_manual_name_exists(watcher):
    exported = set(watcher.api("label/__name__/values"))
    assert set(re.findall(r"\bcardclash_\w+", RULES.read_text())) <= exported
    families = {name for name in watcher.api("metadata") if name.startswith("cardclash_")}
    manual = (ROOT / "docs/operators/monitoring.md").read_text().partition("## Metrics")[2]
    assert {f"cardclash_{name}" for name in re.findall(r"(?m)^\| `([a-z_]+)` ", manual)} == families


def test_promtool_accepts_the_metrics_and_no_label_holds_an_id(stack, watcher):
    for service in SERVICES:
        _, metrics = get(stack.process(service).metrics)
        run(promtool(), "check", "metrics", input=metrics)
        assert not re.search(r'="[^"]*[0-9a-f]{8}-[0-9a-f]{4}', metrics)


def test_one_match_id_finds_its_lines_in_all_four_services(stack, watcher):
    paid = "SELECT match_id::text FROM match.results WHERE fee > 0 ORDER BY ended_at LIMIT 1"
    [(match_id,)] = stack.sql(paid)
    for service in SERVICES:
        wait_until(lambda: match_id in stack.log(service))  # noqa: B023
        line = next(line for line in stack.log(service).splitlines() if match_id in line)
        assert json.loads(line).items() >= {"service": service, "match_id": match_id}.items()


def test_status_gives_the_key_figures_from_the_replicas_or_from_prometheus(stack, watcher, own):
    wait_until(lambda: len(own.query("cardclash_ready == 1")) == len(SERVICES))
    for options in ((), ("--prometheus", own.url)):
        status = answer("status", *options, data_dir=stack.data_dir)
        assert {process["name"] for process in status["processes"]} >= set(SERVICES)
        assert None not in status["figures"].values()
        assert status["figures"]["ledger_faults"] == 0
        assert status["figures"]["house_coins"] == HOUSE_GRANT


def test_status_watches_until_ctrl_c(stack):
    with in_background("status", "--watch", stdout=subprocess.PIPE, data_dir=stack.data_dir) as ps:
        verdicts = (line.split() for line in ps.stdout if "Ledger" in line)
        assert [next(verdicts), next(verdicts)] == [["Ledger", "balanced"]] * 2
        ps.send_signal(signal.SIGINT)
        assert ps.wait() == 0


@pytest.mark.parametrize(("age_s", "found", "faults"), [(5, 0, 0), (300, 0, None), (300, 2, 2)])
def test_status_does_not_vouch_for_a_ledger_whose_check_has_stalled(age_s, found, faults):
    values = {"cardclash_ledger_faults": found, "cardclash_ledger_check_age_seconds": age_s}
    assert figures([Replica("wallet", "", values)])["ledger_faults"] == faults


def test_status_refuses_what_is_no_prometheus(stack):
    assert "write a URL like" in refusal("status", "--prometheus", "localhost:9090")
    assert "not the address of a" in refusal("status", "--prometheus", stack.web)


def test_a_healthy_run_fires_no_alert(watcher, own):
    for prometheus in (watcher, own):
        rules = [rule for group in prometheus.api("rules")["groups"] for rule in group["rules"]]
        assert len(rules) == len(re.findall(r"- (?:alert|record): ", RULES.read_text()))
        assert {rule["lastError"] for rule in rules if rule["health"] == "err"} == set()
    assert own.ever_fired() == set()
    assert watcher.ever_fired() <= ABOUT_SPEED


@pytest.fixture(scope="module")
def slow_play(watcher, load):
    """A drill mostly waits, and needs no more than matches under way."""
    load("0.5-1")


@contextmanager
def drill(watcher, alert):
    """The block causes the fault, calls what it is given, and then follows the runbook."""

    def fires():
        labels = wait_until(lambda: watcher.firing().get(alert))
        assert watcher.firing().keys() & DRILLED == {alert}
        return labels

    assert not watcher.firing().keys() & DRILLED
    yield fires
    wait_until(lambda: not watcher.firing().keys() & DRILLED)


def status_text(stack):
    return " ".join(cardclash("status", data_dir=stack.data_dir).stdout.split())


@pytest.mark.usefixtures("slow_play")
def test_an_empty_house_fires_its_alert_until_it_is_funded(stack, watcher):
    def fund(*options):
        command = "admin", "fund-house", str(HOUSE_GRANT), "--reason=drill"
        answer(*command, *options, data_dir=stack.data_dir)

    with drill(watcher, "HouseEmpty") as fires:
        fund("--key=out", "--withdraw")
        fires()
        fund("--key=in")


@pytest.mark.usefixtures("slow_play")
def test_a_planted_imbalance_fires_its_alert_until_the_entry_is_put_right(stack, watcher):
    with drill(watcher, "LedgerImbalance") as fires:
        stack.admin_sql(
            "UPDATE wallet.entries SET amount = 1 WHERE account = 'house' AND kind = 'grant'"
        )
        fires()
        assert "Ledger WRONG" in status_text(stack)
        answer("admin", "pause", data_dir=stack.data_dir)
        [(transfer_id,)] = stack.admin_sql("SELECT transfer_id FROM wallet.suspects")
        assert f'"transfer_id": {transfer_id},' in stack.log("wallet")
        stack.admin_sql(
            "UPDATE wallet.entries SET amount = %s WHERE transfer_id = %s AND account = 'house'",
            HOUSE_GRANT,
            transfer_id,
        )
        answer("admin", "resume", data_dir=stack.data_dir)


@pytest.mark.usefixtures("slow_play")
def test_a_stopped_wallet_fires_its_alert_until_it_is_started(stack, watcher):
    with drill(watcher, "ServiceDown") as fires, stack.held_down("wallet"):
        assert fires()["job"] == "cardclash-wallet"
        assert re.search("^Not ready Ledger unknown.* wallet down ", status_text(stack))


@pytest.mark.usefixtures("slow_play")
def test_a_stopped_nats_fires_its_alert_until_it_is_started(stack, watcher):
    with drill(watcher, "NatsUnreachable") as fires, stack.held_down("nats"):
        fires()
        assert status_text(stack).count("waiting for NATS") == len(SERVICES)


def test_after_the_drills_the_books_are_clean_and_no_log_holds_a_secret(stack, watcher):
    stack.wait_until_ready()
    assert answer("audit", "reconcile", data_dir=stack.data_dir)["ok"]
    logs = "".join(file.read_text() for file in stack.data_dir.glob("logs/*"))
    assert [f.name for f in stack.data_dir.glob("secrets/*") if f.read_text() in logs] == []
