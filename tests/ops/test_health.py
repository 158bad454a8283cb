"""Drills for the faults through which every connection stays open, against real Prometheus.

Each ends with its runbook entry's repair, and nothing is restarted that the entry does not name.
"""

import asyncio
import json
import shutil
import signal
from contextlib import contextmanager, suppress

import psycopg
import pytest

from cardclash_proto.v1 import match_pb2
from cardclash_runtime.bus import subjects
from cardclash_runtime.bus.subjects import SERVICES
from cardclash_runtime.service.dependencies import DEPENDENCIES
from tests.faults.conftest import PATIENT
from tests.faults.harness import FEE, GRANT, automatic_picks_ms, during, until
from tests.ops.tools import ROOT, answer, get
from tests.ops.watcher import SPEED, watching
from tests.stack.commands import cardclash
from tests.support.disk import Disk
from tests.support.operator import metric, operator_of
from tests.support.players import Crowd, Refused, deal, form, outcome
from tests.support.services import bus_of
from tests.support.stack import Stack

TURN_S = 10
OTHER_FEE = 500
# Between them they write several pages of log, so one of them needs a new page.
MATCHES = 6
BACKENDS = [service for service in SERVICES if service != "gateway"]


@pytest.fixture(scope="module")
def disk():
    with Disk(size_mb=160) as disk:
        yield disk


@pytest.fixture(scope="module")
def nats_disk():
    # NATS offers three quarters of it, and the stream reserves 256 MB.
    with Disk(size_mb=360) as disk:
        yield disk


@pytest.fixture(scope="module")
def stack(disk, nats_disk):
    settings = PATIENT | {"turn_s": TURN_S, "sweep_s": 0.5, "pairing_life_s": 600}
    with Stack(settings, disk=disk) as stack:
        with stack.held_down("nats"):
            store = stack.data_dir / "nats/1-of-1/jetstream"
            shutil.rmtree(store)
            store.symlink_to(nats_disk.path)
        yield stack


@pytest.fixture(scope="module")
def watcher(stack, tmp_path_factory):
    with watching(stack, tmp_path_factory.mktemp("watcher"), speed=2 * SPEED) as watcher:
        yield watcher


class Drill:
    def __init__(self, stack, watcher):
        self._stack, self._watcher = stack, watcher
        self._log_sizes = {service: len(stack.log(service)) for service in SERVICES}

    def lines(self, service):
        new = self._stack.log(service)[self._log_sizes[service] :].split("\n")[:-1]
        return [json.loads(line) for line in new]

    def causes(self, service, dependency):
        event = DEPENDENCIES[dependency].lost
        return [line["cause"] for line in self.lines(service) if line["event"] == event]

    def is_ready(self, service):
        return get(self._stack.process(service).health)[0] == 200

    async def only_unready(self, *services):
        await until(lambda: {one for one in SERVICES if not self.is_ready(one)} == set(services))

    async def lacks(self, service, dependency):
        """Waits for it, and returns the cause in the log."""
        stack = self._stack
        await until(
            lambda: not metric(stack, "cardclash_dependency_up", service, dependency=dependency)
        )
        return self.causes(service, dependency)[0]

    async def fires(self, alert, **labels):
        chosen = "".join(f', {name}="{value}"' for name, value in labels.items())
        query = f'ALERTS{{alertstate="firing", alertname="{alert}"{chosen}}}'
        await until(self._watcher.query, query)

    async def clears(self, alert):
        await asyncio.to_thread(self._stack.wait_until_ready)
        await until(lambda: alert not in self._watcher.firing())

    async def status(self):
        done = await asyncio.to_thread(cardclash, "status", data_dir=self._stack.data_dir)
        assert done.returncode == 1
        return " ".join(done.stdout.split())


@pytest.fixture
async def crowd(stack):
    stack.wait_until_ready()
    async with Crowd(stack) as crowd:
        yield crowd
    stack.assert_books_balance()


@pytest.fixture
def drill(stack, watcher, crowd):
    drill = Drill(stack, watcher)
    yield drill
    for service in SERVICES:
        assert [line for line in drill.lines(service) if line["level"] == "error"] == []


def runbook_sql(stack, alert):
    """Runs the first block of SQL in the alert's entry."""
    entry = (ROOT / "docs/operators/runbook.md").read_text().partition(f"### {alert}\n")[2]
    return stack.admin_sql(entry.partition("```sql\n")[2].partition("```")[0])


@contextmanager
def locked(stack, table):
    with psycopg.connect(stack.admin_database_url, application_name="drill") as connection:
        connection.execute(f"LOCK {table} IN SHARE MODE")
        yield
        with suppress(psycopg.OperationalError):
            connection.rollback()


def end_the_blocker(stack, alert):
    blockers = {row.pid for row in runbook_sql(stack, alert) if row.application_name == "drill"}
    assert blockers
    for pid in blockers:
        stack.admin_sql("SELECT pg_terminate_backend(%s)", pid)


async def join(*players, fee=FEE):
    for player in players:
        await player.JoinQueue(format=form(fee))


async def play_and_be_paid(*players):
    await asyncio.gather(*(player.play_out() for player in await deal(*players)))
    await players[0].feed.settlement()


async def play_through(player, told):
    while not player.feed.state.HasField("ending"):
        turn = player.feed.state.turn
        try:
            await player.move()
        except Refused as error:
            told.add(error.reason)
            if error.reason == "UNAVAILABLE":
                continue
        await player.feed.turn(turn + 1)


def run_out_of_wal(stack):
    """True once PostgreSQL has panicked."""
    with suppress(psycopg.OperationalError):
        stack.admin_sql("SELECT pg_logical_emit_message(true, 'drill', ''), pg_switch_wal()")
    return 'PANIC:  could not write to file "pg_wal' in stack.log("postgres")


async def test_a_full_disk_pauses_play_and_is_named_until_there_is_space(stack, disk, crowd, drill):
    pairs = [await crowd.guests(2) for _ in range(MATCHES)]
    for pair in pairs:
        await join(*pair)
    await asyncio.gather(*(deal(*pair) for pair in pairs))
    players, told = [player for pair in pairs for player in pair], set()

    async with during(disk.full()):
        play = asyncio.gather(*(play_through(player, told) for player in players))
        await until(metric, stack, "cardclash_clocks_stopped", "match")
        a_whole_turn = asyncio.create_task(asyncio.sleep(TURN_S))
        for service in SERVICES:
            assert "No space left on device" in await drill.lacks(service, "disk")
        await drill.fires("DatabaseFull")
        assert (await drill.status()).count("database's disk is full") == len(SERVICES)
        await drill.only_unready(*BACKENDS)
        assert await players[0].balance() >= GRANT - FEE
        assert runbook_sql(stack, "DatabaseFull")
        await until(lambda: "UNAVAILABLE" in told)

        await until(run_out_of_wal, stack)
        await drill.lacks("wallet", "database")
        assert "postgres down: its disk is full" in await drill.status()
        assert await outcome(crowd.guest()) == "UNAVAILABLE"
        await a_whole_turn

    await play
    for first, _ in pairs:
        ending = await first.feed.ending()
        assert ending.reason not in (match_pb2.END_REASON_OUTAGE, match_pb2.END_REASON_DISCONNECTED)
        assert not any(seat.forfeited for seat in ending.seats)
        assert automatic_picks_ms(stack, first.match_id) == []
        await first.feed.settlement()
    await drill.clears("DatabaseFull")
    for service in SERVICES:
        assert len(drill.causes(service, "disk")) == 1
        assert stack.process(service).restarts == 0
    assert answer("audit", "reconcile", data_dir=stack.data_dir)["ok"]


async def test_lost_grants_are_an_outage_that_the_logged_sql_ends(stack, crowd, drill):
    players = await crowd.guests(2)
    stack.admin_sql("REVOKE INSERT ON wallet.entries FROM cardclash_wallet")
    await join(*players)

    repair = await drill.lacks("wallet", "grants")
    await drill.fires("GrantsMissing", job="cardclash-wallet")
    await drill.only_unready("wallet")
    stack.admin_sql(repair)

    await play_and_be_paid(*players)
    await drill.clears("GrantsMissing")
    assert drill.causes("wallet", "grants") == [
        "GRANT INSERT ON wallet.entries TO cardclash_wallet;"
    ]
    assert stack.admin_sql("TABLE wallet.set_aside") == []


async def test_commits_that_wait_for_a_missing_standby_are_named(stack, drill):
    def require(standby):
        stack.admin_sql(f"ALTER SYSTEM SET synchronous_standby_names = '{standby}'")
        stack.admin_sql("SELECT pg_reload_conf()")

    require("absent")
    try:
        await drill.lacks("match", "standby")
        await drill.fires("StandbyMissing")
        assert not drill.is_ready("match")
        assert runbook_sql(stack, "StandbyMissing") == [("absent", None)]
    finally:
        require("")

    await drill.clears("StandbyMissing")
    assert len(drill.causes("match", "standby")) == 1


async def test_a_worker_behind_a_lock_says_that_it_cannot_commit(stack, crowd, drill):
    players = await crowd.guests(2)
    with locked(stack, "match.workers, match.log"):
        await join(*players)
        await drill.lacks("match", "commits")
        await drill.fires("WorkerCannotCommit")
        await drill.fires("NoMatchStarts", stage="hosting")
        assert not drill.is_ready("match")
        end_the_blocker(stack, "WorkerCannotCommit")

    await play_and_be_paid(*players)
    await drill.clears("WorkerCannotCommit")
    await drill.clears("NoMatchStarts")
    assert len(drill.causes("match", "commits")) == 1


async def test_no_match_starts_fires_for_stuck_services_and_not_for_a_wait_or_a_pause(
    stack, crowd, drill
):
    def overdue_s():
        return metric(stack, "cardclash_start_overdue_seconds", "matchmaker")

    def backdate(column):
        change = f"UPDATE matchmaker.tickets SET {column} = now() - interval '5 min'"
        stack.admin_sql(f"{change} WHERE player_id = %s", lone.id)

    async def stays_silent():
        for _ in range(6):
            await asyncio.sleep(0.2)
            assert overdue_s() == 0

    await until(lambda: overdue_s() == 0)
    lone, *pair = await crowd.guests(3)
    operator = operator_of(crowd)
    await join(lone, fee=OTHER_FEE)
    backdate("queued_at")
    await stays_silent()
    await operator.SetPaused(scope={"fee": OTHER_FEE}, paused=True)
    backdate("house_at")
    await stays_silent()

    with locked(stack, "wallet.open_pots"):
        await join(*pair)
        await until(overdue_s)
        with locked(stack, "matchmaker.pairings"):
            await operator.SetPaused(scope={"fee": OTHER_FEE}, paused=False)
            await drill.fires("NoMatchStarts", stage="hosting")
            await drill.fires("NoMatchStarts", stage="pairing")
            await drill.only_unready()
            stuck = (await operator.ListStuck(older_than_s=1)).stuck
            assert [one.kind for one in stuck] == ["not_started"]
            end_the_blocker(stack, "NoMatchStarts")

    await play_and_be_paid(*pair)
    await lone.new_match()
    await lone.Leave(match_id=lone.match_id)
    await drill.clears("NoMatchStarts")


@contextmanager
def calls_denied(stack):
    file = stack.data_dir / "nats/1-of-1/nats.conf"
    before = file.read_text()
    config = json.loads(before)
    for user in config["authorization"]["users"]:
        if user["user"] in BACKENDS:
            user["permissions"]["subscribe"].remove(subjects.call(user["user"], "*"))
    try:
        file.write_text(json.dumps(config))
        stack.send_signal(signal.SIGHUP, "nats")
        yield
    finally:
        file.write_text(before)
        stack.send_signal(signal.SIGHUP, "nats")


async def test_denied_subscriptions_are_named_and_a_gateway_that_hears_nobody_stays_ready(
    stack, crowd, drill
):
    players = await crowd.guests(2)
    with calls_denied(stack):
        for service in BACKENDS:
            assert f"call.{service}." in await drill.lacks(service, "nats_permissions")
        await drill.fires("NatsPermissionDenied", job="cardclash-wallet")
        assert "no responders" in await drill.lacks("gateway", "backends")
        await drill.only_unready(*BACKENDS)
        assert "gateway hears no other service" in await drill.status()

    await drill.clears("NatsPermissionDenied")
    await until(lambda: metric(stack, "cardclash_dependency_up", "gateway", dependency="backends"))
    await join(*players)
    await play_and_be_paid(*players)
    assert len(drill.causes("wallet", "nats_permissions")) == 1
    assert len(drill.causes("gateway", "backends")) == 1


async def test_jetstream_on_a_full_disk_is_named_while_core_nats_is_up(
    stack, nats_disk, crowd, drill
):
    async with bus_of(stack, "matchmaker") as bus, during(nats_disk.full()):
        # More than is left of the stream's last page.
        await bus.send("event.matchmaker.drill", bytes(100_000))
        for service in BACKENDS:
            await drill.lacks(service, "jetstream")
        await drill.fires("JetStreamUnavailable")
        await drill.only_unready(*BACKENDS)
    await asyncio.to_thread(stack.restart, "nats")

    await drill.clears("JetStreamUnavailable")
    assert len(drill.causes("matchmaker", "jetstream")) == 1
    players = await crowd.guests(2)
    await join(*players)
    await play_and_be_paid(*players)
