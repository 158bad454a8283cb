"""How a busy gateway takes new calls, by CARDCLASH_GRPC_SERVERS.

python -m bench.grpc_servers

A grpc.aio server takes one new call for each pass through gRPC's queue, and busy streams make that
queue long. So this keeps many streams busy, with a command that the gateway answers by itself,
while a second process makes unary calls at a steady rate, as joining players do.
"""

import argparse
import asyncio
import math
import multiprocessing
import statistics
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import AsyncExitStack
from pathlib import Path
from typing import NamedTuple

import grpc
import uvloop

from bench.memory import memory_mb
from cardclash_proto.v1.account_pb2 import GetServerConfigRequest, SignInAsGuestRequest
from cardclash_proto.v1.account_pb2_grpc import AccountServiceStub
from cardclash_proto.v1.play_pb2 import AttachRequest
from cardclash_stack.launch import launched_stack

DEADLINE_S = 2
RUN_TIMEOUT_S = 60
STREAMS_PER_CONNECTION = 20
# One guest holds every stream.
NO_LIMITS = dict.fromkeys(
    (
        "calls_per_second",
        "address_calls_per_second",
        "streams_per_minute",
        "max_streams_per_player",
    ),
    1_000_000,
)
ROW = "{:>7} {:>8} {:>10} {:>8} {:>8} {:>11} {:>12}".format


class Figures(NamedTuple):
    answered_percent: float
    p50_ms: float  # inf if it is beyond the deadline
    p99_ms: float
    commands_per_s: float
    gateway_mb: float


async def connect(exits, address, count):
    # Channels to one address would otherwise share a connection, and so a server.
    options = [("grpc.use_local_subchannel_pool", 1)]
    channels = [
        await exits.enter_async_context(grpc.aio.insecure_channel(address, options))
        for _ in range(count)
    ]
    await asyncio.gather(*(channel.channel_ready() for channel in channels))
    return channels


async def time_call_ms(stub, after_s):
    await asyncio.sleep(after_s)
    began_s = time.monotonic()
    try:
        await stub.GetServerConfig(GetServerConfigRequest(), timeout=DEADLINE_S)
    except grpc.aio.AioRpcError:
        return math.inf
    return (time.monotonic() - began_s) * 1000


async def time_calls_ms(address, options):
    async with asyncio.timeout(RUN_TIMEOUT_S + options.seconds), AsyncExitStack() as exits:
        stubs = [AccountServiceStub(c) for c in await connect(exits, address, options.callers)]
        calls = range(options.calls_per_s * options.seconds)
        return await asyncio.gather(
            *(time_call_ms(stubs[n % len(stubs)], n / options.calls_per_s) for n in calls)
        )


def run_callers(address, options):
    """In a process of its own, so that the streams' queue on this side delays no call."""
    return sorted(uvloop.run(time_calls_ms(address, options)))


class BusyStreams:
    """Each sends its next command when the last is answered. Bytes, to outrun the gateway."""

    def __init__(self):
        self.answered = 0
        self._streams = []

    async def open(self, channels, count):
        guest = await AccountServiceStub(channels[0]).SignInAsGuest(SignInAsGuestRequest())
        headers = [("authorization", f"Bearer {guest.session.access_token}")]

        async def open_on(channel, share):
            for _ in share:
                stream = channel.stream_stream("/cardclash.v1.PlayService/Attach")(metadata=headers)
                await stream.read()  # the snapshot
                self._streams.append(stream)

        step = len(channels)
        await asyncio.gather(*(open_on(c, range(n, count, step)) for n, c in enumerate(channels)))

    async def during(self, work):
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(self._keep_busy(stream)) for stream in self._streams]
            result = await work
            for task in tasks:
                task.cancel()
        return result

    async def _keep_busy(self, stream):
        no_command = AttachRequest(id=1).SerializeToString()
        while True:
            await stream.write(no_command)
            await stream.read()
            self.answered += 1


async def measure(stack, callers, options):
    address, streams = stack.status().grpc, BusyStreams()
    async with asyncio.timeout(RUN_TIMEOUT_S + options.seconds), AsyncExitStack() as exits:
        connections = math.ceil(options.streams / STREAMS_PER_CONNECTION)
        await streams.open(await connect(exits, address, connections), options.streams)
        began_s = time.monotonic()
        calls = asyncio.wrap_future(callers.submit(run_callers, address, options))
        times_ms = await streams.during(calls)
        return Figures(
            answered_percent=100 * statistics.fmean(map(math.isfinite, times_ms)),
            p50_ms=times_ms[len(times_ms) // 2],
            p99_ms=times_ms[len(times_ms) * 99 // 100],
            commands_per_s=streams.answered / (time.monotonic() - began_s),
            gateway_mb=memory_mb(stack)["gateway"],
        )


def show(label, servers, figures):
    print(ROW(label, servers, *(f"{figure:.0f}" for figure in figures)), flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--servers", type=int, nargs="+", default=[1, 16, 128, 256])
    parser.add_argument("--rounds", type=int, default=3, help="every other one is in reverse")
    parser.add_argument("--streams", type=int, default=1000, help="that are kept busy")
    parser.add_argument("--callers", type=int, default=400, help="each with its own connection")
    parser.add_argument("--calls-per-s", type=int, default=200, help="by all of the callers")
    parser.add_argument("--seconds", type=int, default=4, help="of calling, in each run")
    options = parser.parse_args()
    runs = {servers: [] for servers in options.servers}
    print(f"A call that is not answered within {DEADLINE_S} s counts as inf.")
    print(ROW("round", "servers", "answered %", "p50 ms", "p99 ms", "commands/s", "gateway MiB"))
    with (
        tempfile.TemporaryDirectory(prefix="cardclash-") as data_dir,
        # gRPC does not survive a fork.
        ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as callers,
    ):
        for number in range(1, options.rounds + 1):
            for servers in options.servers if number % 2 else reversed(options.servers):
                settings = NO_LIMITS | {"grpc_servers": servers}
                with launched_stack(Path(data_dir), settings=settings) as stack:
                    runs[servers].append(uvloop.run(measure(stack, callers, options)))
                show(number, servers, runs[servers][-1])
    for servers, figures in runs.items():
        show("median", servers, map(statistics.median, zip(*figures, strict=True)))


if __name__ == "__main__":
    main()
