"""`make chaos`. docs/contributors/fault-tests.md describes the run."""

import dataclasses
import json
import random
import shutil
import signal
import tempfile
import time
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

import typer
import uvloop

from tests.chaos.faults import schedule
from tests.chaos.rig import running_rig
from tests.chaos.run import Goal, Run

_MOST_SHOWN = 50


def say(line):
    typer.echo(f"{datetime.now(UTC):%H:%M:%S.%f}"[:-3] + f" {line}", err=True)


def interrupted(run):
    say("going on to the verdict; press Ctrl-C again to stop at once")
    signal.signal(signal.SIGINT, signal.default_int_handler)
    run.cut_short()


def main(
    seed: Annotated[int | None, typer.Option(help="Decides the faults. Default: random.")] = None,
    matches: Annotated[int, typer.Option(min=0, help="The fewest paid matches.")] = 10_000,
    faults: Annotated[int, typer.Option(min=1, help="The fewest faults.")] = 200,
    concurrency: Annotated[int, typer.Option(min=16, help="Matches at once.")] = 96,
    gap_s: Annotated[float, typer.Option(min=0.1, help="Mean gap in a burst of faults.")] = 1.5,
    cluster: Annotated[bool, typer.Option(help="Three NATS nodes, or one.")] = True,
    resume: Annotated[bool, typer.Option(help="Run with CARDCLASH_AFTER_CRASH=resume.")] = False,
):
    """Play paid matches on real processes while they fail, and check every invariant."""
    seed = random.randrange(10**6) if seed is None else seed
    nats_nodes, began_s = 3 if cluster else 1, time.monotonic()
    folder = Path(tempfile.mkdtemp(prefix="cardclash-chaos-"))
    say(f"seed {seed}; logs and data are in {folder}, and are kept if the run fails")
    with running_rig(folder, nats_nodes, resume) as rig:
        run = Run(rig, Goal(matches, faults, concurrency), say)
        signal.signal(signal.SIGINT, lambda *_: interrupted(run))
        verdict = uvloop.run(run.play(schedule(seed, nats_nodes, gap_s, resume)))
    report = {
        "seed": seed,
        "wall_s": round(time.monotonic() - began_s),
        "faults": run.faults.total(),
        "faults_by_kind": dict(sorted(run.faults.items())),
        "ledger_reads": run.ledger_reads,
        **dataclasses.asdict(verdict),
        "violations": verdict.violations[:_MOST_SHOWN],
    }
    typer.echo(json.dumps(report, indent=2))
    if verdict.violations:
        again = f"--seed {seed}{' --resume' * resume}"
        say(f'{len(verdict.violations)} violations. Again: make chaos ARGS="{again}"')
        raise typer.Exit(1)
    shutil.rmtree(folder)


if __name__ == "__main__":
    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)
    app.command()(main)
    app(prog_name="make chaos")
