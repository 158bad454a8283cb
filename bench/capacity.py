"""Many live matches at the real pace, on a default stack. See docs/operators/performance.md.

python -m bench.capacity 2500
"""

import argparse
import asyncio
import gc
import os
import sys
import time

import uvloop

from bench.memory import memory_mb
from cardclash_bench import Crowd, Load, Transport
from cardclash_bench.measurement import percentile_ms
from cardclash_bench.usage import cpu_s_between, read_usage
from cardclash_ops import overview
from cardclash_stack.launch import throwaway_stack

SAMPLE_S = 10
THINK_S = (0.5, 2.5)
ROW = "{:>6} {:>6} {:>8} {:>8} {:>7} {:>7} {:>6} {:>8} {:>12} {:>9}".format


def crowd_at(stack, load):
    status = stack.status()
    address = status.grpc if load.transport is Transport.GRPC else status.web.partition("://")[2]
    return Crowd([address], load)


def troubles_of(tally):
    return {
        "void": tally.voided,
        "forfeits": tally.forfeits,
        "picks by the clock": tally.picks_lost_to_clock,
        "errors": tally.error_messages,
    }


def live_matches(stack):
    replicas = overview.scrape(stack.status().processes)
    return overview.figures(replicas.values())["live_matches"] or 0


async def watch(stack, crowd, seconds):
    """Prints a row for each sample. Returns the most live matches seen, and the most memory."""
    tally, most_live, most_mb = crowd.tally, 0, 0
    print(
        ROW(
            "s",
            "live",
            "p50 ms",
            "p99 ms",
            "cores",
            "load's",
            "MiB",
            "refused",
            "clock picks",
            "forfeits",
        )
    )
    usage = await asyncio.to_thread(read_usage, stack)
    for second in range(SAMPLE_S, seconds + 1, SAMPLE_S):
        seen, began_s, own_s = len(tally.latencies_s), time.monotonic(), time.process_time()
        await asyncio.sleep(SAMPLE_S)
        before, usage = usage, await asyncio.to_thread(read_usage, stack)
        live = await asyncio.to_thread(live_matches, stack)
        mb = round(sum((await asyncio.to_thread(memory_mb, stack)).values()))
        most_live, most_mb = max(most_live, live), max(most_mb, mb)
        latencies_s = sorted(tally.latencies_s[seen:])
        p50, p99 = (round(percentile_ms(latencies_s, share) or 0) for share in (0.5, 0.99))
        used_s = sum(cpu_s_between(before, usage).values()), time.process_time() - own_s
        cores = (f"{cpu_s / (time.monotonic() - began_s):.2f}" for cpu_s in used_s)
        troubles = tally.overload_refusals, tally.picks_lost_to_clock, tally.forfeits
        print(ROW(second, live, p50, p99, *cores, mb, *troubles), flush=True)
    return most_live, most_mb


async def run(stack, options):
    idle = memory_mb(stack)
    load = Load(options.matches, think_s=THINK_S, transport=options.transport)
    async with crowd_at(stack, load) as crowd:
        gc.disable()  # its pauses would show as the server's latency
        crowd.start(stagger_s=crowd.load.match_length_s(crowd.reveal_pause_s))
        live, peak_mb = await watch(stack, crowd, options.seconds)
        await crowd.stop(hurry=False)
    tally = crowd.tally
    troubles = troubles_of(tally)
    print(f"{tally.completed} played out, {tally.overload_refusals} joins refused, {troubles}")
    each_kb = (peak_mb - sum(idle.values())) * 2**20 / live / 1000
    print(f"{each_kb:.0f} kB for each of {live} live matches\nMiB before: {idle}")
    await asyncio.sleep(options.rest_s)
    print(f"MiB {options.rest_s} s after: {memory_mb(stack)}")
    return any(troubles.values())


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("matches", type=int, help="that the players ask for at once")
    parser.add_argument("--transport", type=Transport, choices=Transport, default="websocket")
    parser.add_argument("--seconds", type=int, default=150, help="the first 50 are the ramp")
    parser.add_argument("--rest-s", type=int, default=135, help="before the last reading")
    parser.add_argument(
        "--one-core", action="store_true", help="for the stack; the load has the rest"
    )
    options = parser.parse_args()
    first, *others = cores = sorted(os.sched_getaffinity(0))
    os.sched_setaffinity(0, [first] if options.one_core else cores)
    with throwaway_stack() as stack:
        os.sched_setaffinity(0, others if options.one_core else cores)
        sys.exit(uvloop.run(run(stack, options)))


if __name__ == "__main__":
    main()
