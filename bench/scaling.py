"""What a match takes of the bus and the database, as replicas and live matches grow.

    python -m bench.scaling                  # see docs/operators/performance.md
    python -m bench.scaling --fault slowed   # one worker of four

The players are pages that think for 0.5 to 2.5 s, spread over the gateways.
"""

import argparse
import asyncio
import json
import time
from collections import Counter
from contextlib import suppress
from urllib.request import urlopen

import psycopg
import uvloop

from bench.capacity import THINK_S
from cardclash_bench import Crowd, Load, Transport
from cardclash_bench.measurement import percentile_ms
from cardclash_ops import overview
from cardclash_runtime.bus.subjects import SERVICES
from cardclash_stack.launch import throwaway_stack
from cardclash_stack.plan import Plan

WINDOW_S = 30
IDLE_S = 10
# (replicas of each service, live matches)
SIZES = [(1, 30), (1, 300), (2, 300), (4, 300), (8, 300)]
STATEMENTS = "SELECT sum(calls) FROM monitoring.pg_stat_statements"
ROWS = "SELECT relid::regclass::text, seq_tup_read + idx_tup_fetch FROM pg_stat_user_tables"
FAULT_S = 20
# Of a slowed worker: stopped for this long, then running for this long.
STUTTER_S = (0.4, 0.1)
TROUBLES = ("clock_moves_total", "seats_cut_off_total", "turns_held_total")


def counts(stack):
    """The totals so far, and the rows read by table."""
    monitor = stack.process("nats").health.partition("/healthz")[0]
    with urlopen(f"{monitor}/varz") as answer:
        bus = json.load(answer)
    with psycopg.connect(stack.status().credentials.admin_database_url) as sql:
        [statements] = sql.execute(STATEMENTS).fetchone()
        rows = Counter({table: read or 0 for table, read in sql.execute(ROWS)})
    totals = {"delivered": bus["out_msgs"], "kB": bus["out_bytes"] / 1000}
    return Counter(totals | {"statements": int(statements), "rows": rows.total()}), rows


def analyse(stack):
    """As PostgreSQL would within a minute. Until then its plans are those for empty tables."""
    with psycopg.connect(stack.status().credentials.admin_database_url) as sql:
        sql.execute("ANALYZE")


async def per_second(stack, seconds, tally):
    before, ended, began_s = await asyncio.to_thread(counts, stack), tally.ended, time.monotonic()
    await asyncio.sleep(seconds)
    after = await asyncio.to_thread(counts, stack)
    took_s = time.monotonic() - began_s
    rates = [
        Counter({k: (b[k] - a[k]) / took_s for k in b}) for a, b in zip(before, after, strict=True)
    ]
    return *rates, (tally.ended - ended) / took_s


def crowd_at(stack, matches):
    addresses = [process.web.rpartition("/")[2] for process in stack.processes("gateway")]
    return Crowd(addresses, Load(matches, think_s=THINK_S, transport=Transport.WEBSOCKET))


async def ramp_up(crowd):
    length_s = crowd.load.match_length_s(crowd.reveal_pause_s)
    crowd.start(stagger_s=length_s)
    await asyncio.sleep(length_s)


async def measure_size(stack, matches):
    async with crowd_at(stack, matches) as crowd:
        idle, idle_rows, _ = await per_second(stack, IDLE_S, crowd.tally)
        await ramp_up(crowd)
        await asyncio.to_thread(analyse, stack)
        busy, rows, matches_per_s = await per_second(stack, WINDOW_S, crowd.tally)
        await crowd.stop()

    def each(rates):
        return {name: round(rate / matches_per_s, 1) for name, rate in rates}

    print(f"  a second, when idle: { ({name: round(rate) for name, rate in idle.items()}) }")
    print(f"  a match, beyond that: {each((busy - idle).items())}")
    print(f"  most rows: {each((rows - idle_rows).most_common(5))}")
    print(f"  voided {crowd.tally.voided}, joins refused {crowd.tally.overload_refusals}")


def seen_by_healthy_workers(stack):
    workers = overview.scrape(stack.processes("match")[1:]).values()
    assert all(worker.values for worker in workers), "a healthy worker is not answering"
    names = (*TROUBLES, "matches_started_total")
    return {name: sum(worker.values[f"cardclash_{name}"] for worker in workers) for name in names}


def strike(stack, fault):
    until_s = time.monotonic() + FAULT_S
    stopped_s, running_s = STUTTER_S if fault == "slowed" else (FAULT_S, 0)
    while time.monotonic() < until_s:
        with stack.frozen("match"):
            time.sleep(stopped_s)
        time.sleep(running_s)


async def measure_fault(stack, fault):
    async with crowd_at(stack, 300) as crowd:
        await ramp_up(crowd)
        tally = crowd.tally
        for name, spell in (("calm", (time.sleep, FAULT_S)), (fault, (strike, stack, fault))):
            before, seen = (
                await asyncio.to_thread(seen_by_healthy_workers, stack),
                len(tally.latencies_s),
            )
            await asyncio.to_thread(*spell)
            latencies_s = sorted(tally.latencies_s[seen:])
            after = await asyncio.to_thread(seen_by_healthy_workers, stack)
            print(f"{name}: at the other workers { ({k: after[k] - before[k] for k in after}) }")
            shares = {share: percentile_ms(latencies_s, share) for share in (0.5, 0.7, 0.99)}
            print(f"  everyone's ms from pick to reveal: {shares}")
            print(
                f"  joins refused: {tally.overload_refusals}, errors: {dict(tally.error_reasons)}"
            )
        with suppress(TimeoutError):
            await asyncio.wait_for(crowd.stop(), 60)
    print(f"endings: { ({reason.name: count for reason, count in tally.endings.items()}) }")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--fault", choices=("frozen", "slowed"))
    parser.add_argument("--broadcast", action="store_true", help="leave DIRECT_NOTICES off")
    parser.add_argument("--replicas", type=int, nargs="+", help="only these sizes")
    options = parser.parse_args()
    settings = {"reveal_pause_s": 0, "direct_notices": not options.broadcast}
    if options.fault:
        with throwaway_stack(Plan(replicas={"match": 4}), settings) as stack:
            return uvloop.run(measure_fault(stack, options.fault))
    # The replicas share the machine's cores, so they would find themselves overloaded.
    settings |= {"overload_lag_s": 60, "database_connections": 4}
    for replicas, matches in SIZES:
        if not options.replicas or replicas in options.replicas:
            print(f"{replicas} of each service, {matches} live matches", flush=True)
            with throwaway_stack(
                Plan(replicas=dict.fromkeys(SERVICES, replicas)), settings
            ) as stack:
                uvloop.run(measure_size(stack, matches))
    return None


if __name__ == "__main__":
    main()
