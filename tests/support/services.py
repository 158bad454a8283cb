"""A service's own seat on a stack's bus, and a match worker whose seeds a test chooses."""

import asyncio
import os
import signal
import subprocess
import sys
from contextlib import asynccontextmanager, contextmanager

from cardclash_proto.bus.v1.calls_pb2 import Adjust, Adjusted
from cardclash_runtime.bus.connection import Bus
from cardclash_runtime.ids import new_id
from cardclash_stack.launch import setting_variables
from cardclash_stack.settings import Settings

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
    settings = stack.settings | {
        "database_url": stack.database_url("match"),
        "nats_url": stack.nats_url("match"),
        "metrics_address": "127.0.0.1:0",
    }
    with stack.held_down("match", number=signal.SIGINT):
        worker = subprocess.Popen(
            [sys.executable, "-c", _WORKER, seed_file],
            env=os.environ | setting_variables(settings),
            stderr=subprocess.PIPE,
        )
        try:
            assert any(b'"ready"' in line for line in worker.stderr), "the worker did not start"
            yield lambda number: seed_file.write_bytes(number.to_bytes(32))
        finally:
            worker.send_signal(signal.SIGINT)
            worker.communicate()
    stack.wait_until_ready()
