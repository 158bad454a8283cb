"""An upgrade from a release under load, and the way back, as the manual gives them.

The release has set the servers up, and the players stay on its SDK throughout.
"""

import asyncio
import json
import subprocess
from collections import Counter
from contextlib import ExitStack, aclosing, contextmanager
from dataclasses import dataclass

import pytest

from cardclash import Client, Mode, PermissionDeniedError
from cardclash_proto.bus.v1.boards_pb2 import ReadBoard
from cardclash_proto.bus.v1.calls_pb2 import Caller, ListPauses
from cardclash_proto.bus.v1.link_pb2 import GatewayAlive
from cardclash_proto.v1.boards_pb2 import GetBoardResponse
from cardclash_proto.v1.decks_pb2 import ChooseDeckRequest, ChooseDeckResponse
from cardclash_proto.v1.history_pb2 import GetLeaderboardRequest
from cardclash_runtime.bus.subjects import GATEWAY_ALIVE, SERVICES
from cardclash_runtime.errors import UnavailableError
from cardclash_runtime.ids import new_id
from cardclash_stack.ports import Ports
from tests.audit.running import Commands
from tests.ops.tools import get
from tests.release.versions import SETTINGS, START_S, THIS_VERSION, Version, installed
from tests.stack.commands import environment, wait_until
from tests.support.services import bus_of

# The first run installs the release.
pytestmark = pytest.mark.timeout(600)

# In the order of their replacement, so that old and new workers are side by side all along.
REPLICAS = ("match", "gateway", "matchmaker", "wallet", "match")
# A 0.1.0 worker may crash if it starts among gateways of its own version, so those come last.
ORDER_GOING_BACK = (0, 2, 3, 4, 1)
SEATS_BETWEEN_STEPS = 6
ADMIN_KEY = "a" * 32
WRONGLY_RANKED = """
    SELECT FROM match.standings s
    FULL JOIN (SELECT * FROM match.board_scores WHERE board = 'xp/all') b USING (player_id)
    WHERE coalesce(b.score, 0) IS DISTINCT FROM s.xp"""
ANY_PLAYER = "SELECT min(account) FROM wallet.ledger WHERE starts_with(account, 'player:')"
GATEWAY = {"token_keys": "k" * 32, "admin_keys": ADMIN_KEY, "web_address": "127.0.0.1:0"}


@dataclass
class Replica:
    service: str
    version: Version
    process: subprocess.Popen
    readiness: str

    def is_ready(self):
        assert self.process.poll() is None, f"the {self.service} has ended"
        return get(self.readiness)[0] == 200


class Deployment(ExitStack):
    def __init__(self, servers, old):
        super().__init__()
        self.servers, self.old = servers, old
        self._ports = self.enter_context(Ports())
        self.gateways = {version: self._free_address() for version in (old, THIS_VERSION)}
        self.replicas = []

    def start(self, service, version):
        probes = self._free_address()
        settings = SETTINGS | {
            # The house plays with whoever is left over at the end.
            "house_wait_s": 1,
            "database_url": self.servers.database_url(service),
            "nats_url": self.servers.nats_url(service),
            "metrics_address": probes,
        }
        if service == "gateway":
            settings |= GATEWAY | {"grpc_address": self.gateways[version]}
        age = "old" if version == self.old else "new"
        with (self.servers.data_dir / "logs" / f"{service}-{age}.log").open("ab") as log:
            command = version.command("serve", service)
            process = version.popen(command, env=environment(**settings), stderr=log)
        self.enter_context(process)
        self.callback(process.kill)
        return Replica(service, version, process, f"http://{probes}/readyz")

    def replace_each(self, version, let_play, order=None):
        for number in order or range(len(REPLICAS)):
            if (leaving := self.replicas[number]).version != version:
                self.replicas[number] = self.start(leaving.service, version)
                wait_until(self.replicas[number].is_ready, START_S)
                let_play()
                leaving.process.terminate()
                assert leaving.process.wait(120) == 0
        let_play()
        wait_until(lambda: all(replica.is_ready() for replica in self.replicas))

    def migrate(self):
        THIS_VERSION.run("migrate", database_url=self.servers.admin_database_url)

    def _free_address(self):
        return f"127.0.0.1:{self._ports.reserve()}"


@pytest.fixture(scope="module")
def deployment(release, tmp_path_factory):
    old = installed(release)
    data_dir = tmp_path_factory.mktemp("rolling") / "data"
    with old.up(data_dir, "--servers-only") as servers, Deployment(servers, old) as deployment:
        deployment.replicas = [deployment.start(service, old) for service in REPLICAS]
        wait_until(lambda: all(replica.is_ready() for replica in deployment.replicas), START_S)
        asyncio.run(hear_a_gateway(servers))
        yield deployment


async def hear_a_gateway(servers):
    """And so have the workers, which makes it safe for those of 0.1.0 to be given a match."""
    heard = asyncio.Event()
    async with bus_of(servers, "match") as bus:
        await bus.subscribe(GATEWAY_ALIVE, GatewayAlive, lambda _: heard.set())
        await heard.wait()


@contextmanager
def under_load(deployment, progress):
    """Yields a function that waits for some more matches. Checks each player's story at the end."""

    def seats_finished():
        assert crowd.poll() is None, "the players have given up"
        return progress.read_text().count("\n")

    def let_play():
        enough = seats_finished() + SEATS_BETWEEN_STEPS
        wait_until(lambda: seats_finished() >= enough)

    progress.touch()
    command = deployment.old.players("play_on", ",".join(deployment.gateways.values()), progress)
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as crowd:
        try:
            let_play()
            yield let_play
            report, _ = crowd.communicate(timeout=120)
        finally:
            crowd.kill()
    for player in json.loads(report)["players"]:
        assert_nothing_lost_or_counted_twice(player)


def assert_nothing_lost_or_counted_twice(player):
    played, progress = player["played"], player["progress"]
    assert {seat["reason"] for seat in played} <= {"WON", "DRAWN"}
    assert int(player["wallet"]["balance"]) == player["granted"] + sum(s["net"] for s in played)
    assert [match["id"] for match in player["history"]] == [s["match_id"] for s in played[::-1]]
    assert int(progress["xp"]) == sum(seat["xp"] for seat in played)
    record = Counter(WIN=progress["wins"], LOSS=progress["losses"], DRAW=progress["draws"])
    assert record == Counter(seat["outcome"] for seat in played)
    assert player["leaderboard"].count(progress) == 1


def assert_books_are_right(deployment, version):
    servers = deployment.servers
    servers.assert_books_balance()
    assert set(servers.sql("SELECT ending FROM match.results")) <= {("won",), ("drawn",)}
    access = {"server": deployment.gateways[version], "token": ADMIN_KEY}
    assert version.answer("audit", "reconcile", "--deep", **access)["ok"]
    # It exits 1 if any event was set aside.
    version.run("admin", "stuck", **access)
    version.run("audit", "calls", "--changes", **access)


async def test_a_call_that_the_release_lacks_is_an_outage_to_be_retried_and_no_bug(deployment):
    request, caller = ChooseDeckRequest(deck_id="any"), Caller(player_id=new_id())
    async with bus_of(deployment.servers, "gateway") as bus:
        with pytest.raises(UnavailableError, match="being upgraded"):
            await bus.call("matchmaker", request, ChooseDeckResponse, caller, carrier=ListPauses)
        with pytest.raises(UnavailableError, match="being upgraded"):
            await bus.call("match", ReadBoard(), GetBoardResponse, carrier=GetLeaderboardRequest)


def test_todays_audit_says_that_the_release_runs_unsealed(deployment, tmp_path):
    cardclash = Commands(server=deployment.gateways[deployment.old], token=ADMIN_KEY)
    books = cardclash.json("audit", "reconcile", "--from", "1h ago")
    assert (books["ok"], books["sealed"]) == (True, False)
    logs = cardclash.json("audit", "witness", tmp_path, code=1)["logs"]
    assert [log["status"] for log in logs] == ["unsealed"] * 2


async def watch_matches_on_both_workers(address):
    """Only the new one's can be watched. Returns the other's refusal."""
    async with Client(address) as ana, Client(address) as bo:
        for client in (ana, bo):
            await client.account.sign_in_as_guest()
        await ana.friends.add(bo.player.id)
        await bo.friends.add(ana.player.id)
        watched, refusal = False, None
        while not (watched and refusal):
            match = await ana.practice(Mode.BLIND)
            try:
                async with aclosing(bo.spectating.watch(match.id)) as watching:
                    watched = (await anext(watching)).id == match.id
            except PermissionDeniedError as error:
                refusal = error
            async for turn in match.turns():
                await turn.lock_in(min(turn.hand))
            await match.result(verify=False)
        return refusal


def test_a_rolling_upgrade_voids_no_match_and_counts_each_once(deployment, tmp_path):
    with under_load(deployment, tmp_path / "progress") as let_play:
        deployment.migrate()
        let_play()
        deployment.replace_each(THIS_VERSION, let_play, order=(0, 1, 2))
        refusal = asyncio.run(watch_matches_on_both_workers(deployment.gateways[THIS_VERSION]))
        assert "older release" in refusal.message
        metrics = get(deployment.replicas[-1].readiness.replace("readyz", "metrics"))[1]
        assert "\ncardclash_internal_errors_total 0.0" in metrics
        deployment.replace_each(THIS_VERSION, let_play)
    wait_until(lambda: not deployment.servers.admin_sql(WRONGLY_RANKED))
    # So that the release's wallet, gateway and reconcile meet orders on the way back.
    [(account,)] = deployment.servers.sql(ANY_PLAYER)
    operator = Commands(server=deployment.gateways[THIS_VERSION], token=ADMIN_KEY)
    key = operator.json("admin", "keys", "create", "shop", "--scope", "coins")
    for way in ("credit", "debit"):
        operator.but(token=key["token"]).run("admin", way, account, 70, "--order", way)
    assert_books_are_right(deployment, THIS_VERSION)


def test_going_back_needs_no_restore(release, deployment, tmp_path):
    with under_load(deployment, tmp_path / "progress") as let_play:
        deployment.migrate()
        deployment.replace_each(THIS_VERSION, let_play)
        if release.version == "0.1.0":
            # Alone among the releases, it does not read what the migrations declare.
            for service in SERVICES:
                stamp = f"UPDATE {service}.alembic_version SET version_num = %s"
                deployment.servers.admin_sql(stamp, release.revisions[service])
        deployment.replace_each(deployment.old, let_play, ORDER_GOING_BACK)
    assert_books_are_right(deployment, deployment.old)
