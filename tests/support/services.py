"""A service's own seat on a stack's bus, a patched match worker, and a gateway set otherwise."""

import asyncio
import os
import signal
import sys
from contextlib import asynccontextmanager, contextmanager
from types import SimpleNamespace

from cardclash_proto.bus.v1.calls_pb2 import Adjust, Adjusted
from cardclash_runtime.bus.connection import Bus
from cardclash_runtime.ids import new_id
from cardclash_stack.directory import ADMIN_KEY, DataDirectory
from cardclash_stack.launch import setting_variables
from cardclash_stack.ports import Ports
from cardclash_stack.settings import Settings
from tests.stack.commands import wait_until
from tests.support import warm

_WORKER = """
import pathlib, sys
from cardclash_match.main import main
main(draw_seed=pathlib.Path(sys.argv[1]).read_bytes)
"""


@asynccontextmanager
async def bus_of(stack, service):
    bus = Bus(service)
    await bus.connect(Settings(nats_url=stack.nats_url(service)))
    try:
        yield bus
    finally:
        await bus.client.close()


async def adjust(stack, account, amount, key=None, reason="a test"):
    async with bus_of(stack, "gateway") as bus:
        request = Adjust(key=key or new_id(), account=account, amount=amount, reason=reason)
        return await bus.call("wallet", request, Adjusted)


async def set_balance(stack, player, coins):
    await adjust(stack, f"player:{player.id}", coins - await player.balance())


async def books_balance(stack):
    await asyncio.to_thread(stack.assert_books_balance)


@contextmanager
def seeded_worker(stack):
    """Replaces the stack's match worker. Yields a function that sets the next matches' seed."""
    seed_file = stack.data_dir / "seed"
    with stack.held_down("match", number=signal.SIGINT), extra_worker(stack, _WORKER, seed_file):
        yield lambda number: seed_file.write_bytes(number.to_bytes(32))
    stack.wait_until_ready()


def extra_worker(stack, program, *arguments):
    """Runs `program` as a match worker. Yields its process and its log's path."""
    return _extra(stack, "match", ["-c", program, *arguments], {})


@contextmanager
def extra_gateway(stack, **settings):
    """One more gateway, with other settings. Yields its `grpc` and `web` addresses."""
    secret = DataDirectory(stack.data_dir).secret
    with Ports() as ports:
        grpc, web = (f"127.0.0.1:{ports.reserve()}" for _ in range(2))
        settings |= {"token_keys": secret("token-key"), "admin_keys": secret(ADMIN_KEY)}
        settings |= {"grpc_address": grpc, "grpc_servers": 1, "web_address": web}
        with _extra(stack, "gateway", ["-m", "cardclash_gateway"], settings) as (_, log):
            yield SimpleNamespace(grpc=grpc, web=f"http://{web}")
        assert "Traceback" not in log.read_text()


@contextmanager
def _extra(stack, service, arguments, changes):
    settings = stack.settings | {
        "database_url": stack.database_url(service),
        "nats_url": stack.nats_url(service),
        "metrics_address": "127.0.0.1:0",
        **changes,
    }
    log = stack.data_dir / f"{service}-{new_id()}.log"
    with log.open("wb") as stderr:
        process = warm.Popen(
            [sys.executable, *arguments],
            env=os.environ | setting_variables(settings),
            stderr=stderr,
        )
    try:
        wait_until(lambda: '"ready"' in log.read_text() or process.poll() is not None)
        assert process.poll() is None, log.read_text()
        yield process, log
    finally:
        process.send_signal(signal.SIGINT)
        process.wait()
