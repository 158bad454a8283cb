"""Single faults of networks and clocks. test_cases.py runs these, `isolated`."""

import asyncio
import json
import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest

import cardclash_bench as bench
from cardclash_proto.v1 import match_pb2
from tests.chaos.faults import Fault
from tests.chaos.rig import running_rig
from tests.faults.conftest import PATIENT
from tests.faults.harness import FEE, come_back, during, until
from tests.ops.tools import get
from tests.support.players import WAIT_S, Crowd, eventually, form, outcome, play_turn
from tests.support.stack import _run_sql

HOUR_S = 3600
TURN_S = PATIENT["turn_s"]
WORKERS = [("match", 1), ("match", 2)]
GATEWAYS = [("gateway", 1), ("gateway", 2)]


@pytest.fixture(scope="module")
def rig():
    settings = PATIENT | {"overload_lag_s": 60, "heartbeat_s": 1, "lease_s": 5}
    settings["access_token_s"] = 3 * HOUR_S
    with (
        tempfile.TemporaryDirectory(prefix="cardclash-chaos-") as folder,
        running_rig(Path(folder), nats_nodes=3, resume=True, **settings) as rig,
    ):
        yield rig


@pytest.fixture
async def crowd(rig):
    rig.stack.wait_until_ready()
    async with Crowd(rig.stack) as crowd:
        yield crowd


@pytest.fixture
def step_clocks(rig):
    async def step(processes, ahead_s):
        for process in processes:
            rig.host(*process).set_clock(ahead_s)
            stepped.callback(rig.host(*process).set_clock, 0)
        await asyncio.sleep(2.5)  # libfaketime reads its file once a second

    with ExitStack() as stepped:
        yield step


def time_left_s(player):
    """In its turn, as the API's page tells a client to work it out."""
    feed = player.feed
    return (feed.state.closes_at_ms - feed.messages[-1].server_time_ms) / 1000


def worker_of(rig, match_id):
    query = "SELECT DISTINCT worker_id::text FROM match.live WHERE match_id = %s"
    ((worker_id,),) = _run_sql(rig.admin_url, query, [match_id])
    (worker,) = [p for p in rig.stack.processes("match") if worker_id in Path(p.log).read_text()]
    return worker


@pytest.mark.parametrize(("processes", "ahead_s"), [(WORKERS, HOUR_S), (GATEWAYS, -HOUR_S)])
async def test_a_stepped_clock_moves_no_countdown_and_stops_no_heartbeat(
    crowd, step_clocks, processes, ahead_s
):
    players = await crowd.quick_match(FEE)
    for step_s in (ahead_s, -ahead_s):
        await step_clocks(processes, step_s)
        newcomer = await come_back(crowd, players[0])
        await play_turn(*players)
        await newcomer.feed.turn(players[0].feed.state.turn)
        for player in (*players, newcomer):
            assert TURN_S / 2 < time_left_s(player) <= TURN_S + 1
        feed, heard = players[0].feed, len(players[0].feed.messages)
        await feed.until(lambda: len(feed.messages) > heard)  # noqa: B023


async def test_a_match_resumes_though_the_databases_and_the_next_workers_clocks_go_back(
    rig, crowd, step_clocks
):
    players = await crowd.quick_match(FEE)
    dying = worker_of(rig, players[0].match_id)
    async with during(rig.stack.held_down("match", dying.replica)):
        await step_clocks([("postgres", 1), *WORKERS], -HOUR_S)
        for player in players:
            await player.feed.until(lambda: len(player.feed.all("match")) > 1)  # noqa: B023
            await player.feed.until(lambda: player.feed.state.phase == match_pb2.PHASE_PLAYING)  # noqa: B023
        await play_turn(*players)
        assert all(TURN_S / 2 < time_left_s(player) <= TURN_S + 1 for player in players)


async def test_a_fee_that_is_refunded_after_midnight_is_no_gain_for_the_new_day(
    rig, crowd, step_clocks
):
    player, leaver = await crowd.quick_match(FEE)
    await step_clocks([("postgres", 1)], 24 * HOUR_S)
    await leaver.Leave(match_id=leaver.match_id)
    assert (await player.feed.settlement()).coins == FEE
    days = "SELECT DISTINCT at::date FROM wallet.ledger WHERE match_id = %s"
    assert len(_run_sql(rig.admin_url, days, [player.match_id])) == 2

    await player.SetLossLimit(coins=0)
    assert (await player.GetBalance()).loss_limit.lost_today == 0
    assert await eventually(lambda: refusal_of_joining(player)) == "LOSS_LIMIT_REACHED"


async def refusal_of_joining(player):
    """None while the matchmaker has yet to hear that the last match has ended."""
    reason = await outcome(player.JoinQueue(format=form(FEE)))
    return None if reason == "ALREADY_ACTIVE" else reason


@pytest.mark.parametrize("kind", ["dead connection", "split"])
async def test_nats_drops_a_dead_connection_so_that_it_gets_no_share_of_the_work(rig, kind):
    def ports_known_to(node):
        connections = json.loads(get(node.health.partition("healthz")[0] + "connz")[1])
        return {c["port"] for c in connections["connections"] if c["ip"] == worker}

    worker, nodes = rig.host("match", 1).address, rig.stack.processes("nats")
    dead = set(await until(rig.nats_connections, "match", 1))
    assert dead & set().union(*map(ports_known_to, nodes))
    async with during(rig.during(Fault(kind, "match", (1,), 0, other_side="nats"))):
        await until(lambda: not any(dead & ports_known_to(node) for node in nodes))


async def play_for_coins(rig):
    """One new paid match, to its payout, by players that retry as the SDK does."""
    gateways = [process.grpc for process in rig.stack.processes("gateway")]
    async with asyncio.timeout(2 * WAIT_S), bench.Crowd(gateways, bench.Load(1)) as crowd:
        while not crowd.tally.completed:  # a pairing that the fault has delayed may expire
            crowd.start(matches=1)
            await crowd.finished()


def is_using(rig, process, node):
    return rig.host("nats", node).address in rig.nats_connections(*process).values()


def services(rig):
    return [(p.name, p.replica) for p in rig.stack.status().processes if p.metrics]


async def test_services_leave_a_nats_node_that_is_cut_off_and_play_goes_on(rig):
    rig.stack.wait_until_ready()
    node = max((1, 2, 3), key=lambda node: sum(is_using(rig, p, node) for p in services(rig)))
    async with during(rig.during(Fault("split", "nats", (node,), 0, other_side="nats"))):
        await until(lambda: not any(is_using(rig, process, node) for process in services(rig)))
        await play_for_coins(rig)


async def test_a_match_starts_and_is_paid_while_jetstream_has_no_quorum(rig):
    async with during(rig.stack.held_down("nats", 1), rig.stack.held_down("nats", 2)):
        await until(lambda: all(is_using(rig, process, 3) for process in services(rig)))
        await play_for_coins(rig)
