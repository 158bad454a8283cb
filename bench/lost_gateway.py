"""Kills the only gateway under pages that play and tabs that idle, again and again.

python -m bench.lost_gateway
python -m bench.lost_gateway --old-page --matches 300 --idle 1400

See docs/operators/performance.md.
"""

import argparse
import asyncio
import gc
import sys
import time

import uvloop

from bench.capacity import THINK_S, crowd_at, live_matches, troubles_of
from cardclash_bench import Load, Transport
from cardclash_stack.launch import throwaway_stack
from tests.support.operator import metric

ROW = "{:>4} {:>6} {:>8} {:>13} {:>10} {:>11} {:>12} {:>9}".format
HEADINGS = "kill,live,up in s,seated back,all back,turns held,clock picks,forfeits"
LONGEST_S = 60


async def kill_once(stack, crowd):
    """Seconds from the kill until the gateway is up, the seated are back, and everyone is."""
    tabs = [player.tab for player in crowd.players]
    seated = [tab for tab in tabs if tab.is_playing]
    killed_at_s = time.monotonic()
    await asyncio.to_thread(stack.restart, "gateway")
    times_s = [time.monotonic() - killed_at_s]
    for group in (seated, tabs):
        while away := [tab for tab in group if not tab.is_connected]:
            if time.monotonic() - killed_at_s > LONGEST_S:
                raise TimeoutError(f"{len(away)} of {len(group)} pages are not back")
            await asyncio.sleep(0.1)
        times_s.append(time.monotonic() - killed_at_s)
    return times_s


async def run(stack, options):
    transport = Transport.CONNECT if options.old_page else options.transport
    load = Load(
        options.matches,
        think_s=THINK_S,
        transport=transport,
        old_page=options.old_page,
        idle=options.idle,
    )
    async with crowd_at(stack, load) as crowd:
        gc.disable()  # its pauses would cost the players picks
        crowd.start(stagger_s=options.ramp_s)
        await asyncio.sleep(options.ramp_s)
        print(ROW(*HEADINGS.split(",")))
        for number in range(1, options.kills + 1):
            live = await asyncio.to_thread(live_matches, stack)
            times = [f"{s:.1f}" for s in await kill_once(stack, crowd)]
            await asyncio.sleep(options.calm_s)
            counts = [
                round(await asyncio.to_thread(metric, stack, f"cardclash_{name}", "match"))
                for name in ("turns_held_total", "clock_moves_total")
            ]
            print(ROW(number, live, *times, *counts, crowd.tally.forfeits), flush=True)
        await crowd.stop()
    troubles = troubles_of(crowd.tally)
    print(f"{crowd.tally.completed} played out, {troubles}")
    return any(troubles.values())


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--matches", type=int, default=1000, help="at once")
    parser.add_argument("--idle", type=int, default=3000, help="tabs")
    parser.add_argument("--kills", type=int, default=5)
    parser.add_argument(
        "--transport", type=Transport, choices=list(Transport)[1:], default="websocket"
    )
    parser.add_argument("--old-page", action="store_true", help="make the calls of 0.1.0's page")
    parser.add_argument("--ramp-s", type=float, default=20, help="before the first kill")
    parser.add_argument("--calm-s", type=float, default=8, help="once everyone is back")
    options = parser.parse_args()
    with throwaway_stack() as stack:
        sys.exit(uvloop.run(run(stack, options)))


if __name__ == "__main__":
    main()
