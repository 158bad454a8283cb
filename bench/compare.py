"""`make bench`: this server and Colyseus in turn, under the same loads.

See docs/operators/performance.md.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

from rich.console import Console
from rich.table import Table

from cardclash_stack.launch import setting_variables, throwaway_stack
from cardclash_stack.plan import Plan

PEER = Path(__file__).parent / "colyseus"
LOADS = {
    # As colyseus/harness.js defines them.
    "busy": "--matches 600 --concurrency 200 --warm-up 600",
    "paced": "--matches 500 --concurrency 500 --warm-up 600 --think 0.5-2.5 --steady",
    # Ours alone, for its latency.
    "quiet": "--matches 50 --concurrency 50 --warm-up 100 --think 0.5-2.5 --steady",
}
SHARED_LOADS = ["busy", "paced"]
FIGURES = ("cpu_ms_per_match", "p50_ms", "p99_ms")


def run_json(command, environment, cwd=None):
    done = subprocess.run(
        command, env=os.environ | environment, cwd=cwd, stdout=subprocess.PIPE, check=True
    )
    return json.loads(done.stdout.splitlines()[-1])


def play(stack, load, *options):
    bench = [sys.executable, "-m", "cardclash_cli", "bench", "--json", *LOADS[load].split()]
    report = run_json([*bench, *options], setting_variables({"data_dir": stack.data_dir}))
    if spoilt := {key: report[key] for key in ("voided", "forfeits") if report[key]}:
        sys.exit(f"not every match was played out: {spoilt}")
    if report["cpu_ms_per_match"] is None:
        sys.exit("a process was restarted")
    return report


def ours(load, *options):
    with throwaway_stack(settings={"reveal_pause_s": 0}) as stack:
        return play(stack, load, *options)


def colyseus(load, **environment):
    # The same PostgreSQL, with the same settings, as ours gets.
    with throwaway_stack(Plan(servers_only=True)) as stack:
        database = stack.status().credentials.admin_database_url.partition("://")[2]
        environment |= {"PG": database, "PG_PID": str(stack.process("postgres").pid)}
        report = run_json(["node", "bench.js"], environment | {"LOAD": load, "REPEATS": "1"}, PEER)
    postgres = report["postgres_share_ms"]
    shares = {"node": report["cpu_ms_per_match"] - postgres, "postgres": postgres}
    return report | {"cpu_ms_per_match_by_process": shares}


CONTENDERS = {
    "ours-page": lambda load: ours(load, "--transport=websocket"),
    "ours": ours,
    "colyseus": colyseus,
    "ours-unary": lambda load: ours(load, "--unary"),
    "ours-page-connect": lambda load: ours(load, "--transport=connect"),
    "colyseus-memory": lambda load: colyseus(load, MEMORY_SERVER="server-memory.js"),
}


def median(runs, figure):
    return statistics.median(run[figure] for run in runs)


def table_of(load, results, baseline):
    table = Table("", "Runs", "CPU ms a match", "p50 ms", "p99 ms", "CPU ms by process")
    table.title = f"{load}: median (range), and its ratio to {baseline}"
    for name, runs in results.items():
        cells = []
        for figure in FIGURES:
            values, middle = [run[figure] for run in runs], median(runs, figure)
            peer = results.get(baseline)
            ratio = f"\n{middle / median(peer, figure):.2f} ×" if peer else ""
            cells.append(f"{middle:.1f} ({min(values):.1f}–{max(values):.1f}){ratio}")
        shares = [run["cpu_ms_per_match_by_process"] for run in runs]
        split = ", ".join(f"{process} {median(shares, process):.1f}" for process in shares[0])
        table.add_row(name, str(len(runs)), *cells, split)
    return table


def in_turn(contenders, loads, rounds, baseline):
    """In turn, because the same machine's speed drifts by more than the differences."""
    results = {load: defaultdict(list) for load in loads}
    for number in range(1, rounds + 1):
        for load in loads:
            for name, run in contenders.items():
                report = run(load)
                results[load][name].append(report)
                figures = {figure: report[figure] for figure in FIGURES}
                print(f"round {number}, {load}, {name}: {figures}", file=sys.stderr)
    for load in loads:
        Console(width=140).print(table_of(load, results[load], baseline))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--loads", nargs="+", choices=LOADS, default=SHARED_LOADS)
    parser.add_argument("--only", nargs="+", choices=CONTENDERS, default=list(CONTENDERS))
    options = parser.parse_args()
    if "quiet" in options.loads and any(name.startswith("colyseus") for name in options.only):
        parser.error("Colyseus has no quiet load: name our contenders with --only")
    contenders = {name: CONTENDERS[name] for name in options.only}
    in_turn(contenders, options.loads, options.rounds, baseline="colyseus")


if __name__ == "__main__":
    main()
