"""`make chaos`. docs/contributors/fault-tests.md describes the run."""

import dataclasses
import json
import random
import shutil
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

import typer
import uvloop

from cardclash_engine.tournament.terms import MIN_PLAYERS
from tests.chaos.faults import schedule
from tests.chaos.hosts import is_isolated, isolated
from tests.chaos.rig import running_rig
from tests.chaos.run import Goal, Run

_MOST_SHOWN = 50
_BACK_WITHIN_S = 15
_PATIENT_S = 100
# A turn that players on a busy machine can make, and that is still shorter than each long fault.
_FOR_A_BUSY_MACHINE = {"turn_s": 10}
_interrupts = []


def say(line):
    typer.echo(f"{datetime.now(UTC):%H:%M:%S.%f}"[:-3] + f" {line}", err=True)


def interrupted(run):
    say("going on to the verdict; press Ctrl-C again to stop at once")
    signal.signal(signal.SIGINT, signal.default_int_handler)
    run.cut_short()


def main(
    seed: Annotated[int | None, typer.Option(help="Decides the faults. Default: random.")] = None,
    matches: Annotated[int, typer.Option(min=0, help="The fewest paid matches.")] = 20_000,
    faults: Annotated[int, typer.Option(min=1, help="The fewest faults.")] = 400,
    concurrency: Annotated[int, typer.Option(min=16, help="Matches at once.")] = 96,
    gap_s: Annotated[float, typer.Option(min=0.1, help="Mean gap in a burst of faults.")] = 1.5,
    cluster: Annotated[bool, typer.Option(help="Three NATS nodes, or one.")] = True,
    resume: Annotated[
        bool | None,
        typer.Option(help="Run with CARDCLASH_AFTER_CRASH=resume. Default: the second half does."),
    ] = None,
    tournament: Annotated[
        int, typer.Option(min=0, max=256, help="The players of its tournaments. 0 for none.")
    ] = 256,
    once: Annotated[
        bool, typer.Option(help="Each fault once, with clocks that suit a busy machine.")
    ] = False,
):
    """Play paid matches on real processes while they fail, and check every invariant."""
    if 0 < tournament < MIN_PLAYERS:
        raise typer.BadParameter(f"--tournament needs 0, or at least {MIN_PLAYERS} players")
    seed = random.randrange(10**6) if seed is None else seed
    if resume is None:
        halves = [
            [
                f"--seed={seed + half}",
                f"--matches={-(-matches // 2)}",
                f"--faults={-(-faults // 2)}",
            ]
            for half in range(2)
        ]
        codes = []
        for half, mode in zip(halves, ("--no-resume", "--resume"), strict=True):
            if not _interrupts:
                codes.append(run_isolated(*half, mode))
        raise typer.Exit(any(codes))
    if not is_isolated():
        raise typer.Exit(run_isolated(f"--seed={seed}"))

    nats_nodes, began_s = 3 if cluster else 1, time.monotonic()
    back_within_s = _PATIENT_S if once else _BACK_WITHIN_S
    goal = Goal(0 if once else matches, faults, concurrency, back_within_s, tournament)
    bursts = schedule(seed, nats_nodes, gap_s, resume, rounds=1 if once else None)
    folder = Path(tempfile.mkdtemp(prefix="cardclash-chaos-"))
    say(f"seed {seed}; logs and data are in {folder}, and are kept if the run fails")
    with running_rig(folder, nats_nodes, resume, **(_FOR_A_BUSY_MACHINE if once else {})) as rig:
        run = Run(rig, goal, say)
        signal.signal(signal.SIGINT, lambda *_: interrupted(run))
        verdict = uvloop.run(run.play(bursts))
        if verdict.violations:
            rig.keep_database()
    report = {
        "seed": seed,
        "resume": resume,
        "wall_s": round(time.monotonic() - began_s),
        "faults": run.faults.total(),
        "faults_by_kind": dict(sorted(run.faults.items())),
        "new_match_after_a_burst_s": {
            "median": statistics.median(run.back_after_s or [0]),
            "most": max(run.back_after_s, default=0),
        },
        "ledger_reads": run.ledger_reads,
        **dataclasses.asdict(verdict),
        "violations": verdict.violations[:_MOST_SHOWN],
    }
    typer.echo(json.dumps(report, indent=2))
    if verdict.violations:
        again = f"--seed {seed} {'--resume' if resume else '--no-resume'}"
        say(f'{len(verdict.violations)} violations. Again: make chaos ARGS="{again}"')
        raise typer.Exit(1)
    shutil.rmtree(folder)


def run_isolated(*options):
    """This program again, with later `options` in place of its own. Returns its exit code."""
    # Ctrl-C reaches that one too.
    signal.signal(signal.SIGINT, lambda number, _: _interrupts.append(number))
    command = isolated(sys.executable, "-m", __package__, *sys.argv[1:], *options)
    return subprocess.run(command).returncode


if __name__ == "__main__":
    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)
    app.command()(main)
    app(prog_name="make chaos")
