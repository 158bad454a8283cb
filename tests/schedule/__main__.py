"""`make schedules`. docs/contributors/fault-tests.md describes the run."""

import json
import multiprocessing
import os
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from typing import Annotated

import typer

from tests.schedule.runs import run_share


def main(
    first: Annotated[int, typer.Option(help="The first seed.")] = 1,
    count: Annotated[int, typer.Option(min=1, help="How many seeds.")] = 2000,
    trace: Annotated[bool, typer.Option(help="Print every step.")] = False,
    resume: Annotated[
        bool | None,
        typer.Option(help="Run with CARDCLASH_AFTER_CRASH=resume.", show_default="even seeds"),
    ] = None,
    jobs: Annotated[
        int, typer.Option(min=1, help="Processes, each with servers of its own.")
    ] = min(os.cpu_count() or 1, 8),
):
    """Run the real handlers under one schedule of faults for each seed."""
    began_s = time.monotonic()
    seeds, size = range(first, first + count), -(-count // jobs)
    shares = [seeds[start : start + size] for start in range(0, count, size)]
    with ProcessPoolExecutor(len(shares), multiprocessing.get_context("spawn")) as pool:
        results = list(pool.map(partial(run_share, trace=trace, resume=resume), shares))
    seen = sum((seen for seen, _ in results), Counter())
    failed = [seed for _, failed in results for seed in failed]
    report = {
        "seeds": count,
        "failed": failed,
        "wall_s": round(time.monotonic() - began_s),
        "seen": dict(sorted(seen.items())),
    }
    typer.echo(json.dumps(report, indent=2))
    raise typer.Exit(bool(failed))


if __name__ == "__main__":
    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)
    app.command()(main)
    app(prog_name="make schedules")
