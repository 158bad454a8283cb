"""One gateway loses NATS while everything else is well."""

import os
import signal
import sys
from contextlib import contextmanager
from urllib.parse import urlsplit

from cardclash_proto.v1 import match_pb2
from cardclash_stack.directory import DataDirectory
from cardclash_stack.launch import setting_variables
from cardclash_stack.ports import Ports
from tests.faults.harness import FEE, come_back, until
from tests.sdk.proxy import Proxy
from tests.support import warm
from tests.support.players import Player, play_turn

SETTINGS = {}


@contextmanager
def another_gateway(stack, nats_address, log_file):
    nats_url = stack.nats_url("gateway")
    with Ports() as ports, log_file.open("w") as log:
        settings = stack.settings | {
            "database_url": stack.database_url("gateway"),
            "nats_url": nats_url.replace(urlsplit(nats_url).netloc.split("@")[1], nats_address),
            "token_keys": DataDirectory(stack.data_dir).secret("token-key"),
            "grpc_address": f"127.0.0.1:{ports.reserve()}",
            "web_address": "127.0.0.1:0",
            "metrics_address": "127.0.0.1:0",
        }
        command = [sys.executable, "-m", "cardclash_gateway"]
        environment = os.environ | setting_variables(settings)
        with warm.Popen(command, env=environment, stderr=log) as gateway:
            try:
                yield settings["grpc_address"]
            finally:
                gateway.send_signal(signal.SIGKILL)


async def test_a_gateway_without_the_bus_sends_its_players_elsewhere(crowd, stack, tmp_path):
    opponent, log_file = await crowd.guest(), tmp_path / "gateway.log"
    async with Proxy(stack.process("nats").address) as network:
        with another_gateway(stack, network.address, log_file) as address:
            await until(lambda: '"ready"' in log_file.read_text())
            stranded = Player(address, (await crowd.guest(watch=False)).session)
            await stranded.watch()
            await play_turn(*await crowd.quick_match(FEE, players=[opponent, stranded]))

            network.refusing = True
            network.cut()

            # Left with its heartbeats, the player would wait there until the seat was forfeited.
            assert (await stranded.feed.closed()).reason == "UNAVAILABLE"
            await stranded.close()

    back = await come_back(crowd, stranded)
    await play_turn(opponent, back)
    await opponent.Leave(match_id=opponent.match_id)
    assert (await back.feed.ending()).seats[back.feed.match.seat].outcome == match_pb2.OUTCOME_WIN
