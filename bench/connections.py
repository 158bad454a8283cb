"""What a gateway's memory does as idle players come and go. See docs/operators/performance.md.

python -m bench.connections --transport grpc
"""

import argparse
import asyncio

import uvloop

from bench.capacity import crowd_at
from bench.memory import memory_mb
from cardclash_bench import Load, Transport
from cardclash_runtime.service.heap import TIDY_S
from cardclash_stack.launch import throwaway_stack


async def come_and_go(stack, options):
    def gateway_mb():
        return memory_mb(stack)["gateway"]

    fresh_mb = gateway_mb()
    print(f"fresh: {fresh_mb} MiB")
    for number in range(1, options.rounds + 1):
        async with crowd_at(stack, Load(1, idle=options.players - 2, transport=options.transport)):
            await asyncio.sleep(TIDY_S)
            open_mb = gateway_mb()
        await asyncio.sleep(2 * TIDY_S)
        each_kb = (open_mb - fresh_mb) * 2**20 / options.players / 1000
        print(
            f"round {number}: {open_mb} MiB, or {each_kb:.0f} kB each; closed: {gateway_mb()} MiB"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--transport", type=Transport, choices=Transport, default="websocket")
    parser.add_argument("--players", type=int, default=5000)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    with throwaway_stack() as stack:
        uvloop.run(come_and_go(stack, options))


if __name__ == "__main__":
    main()
