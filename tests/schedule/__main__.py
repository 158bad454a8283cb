"""`make schedules`. docs/contributors/fault-tests.md describes the run."""

import json
import time
from collections import Counter
from typing import Annotated

import typer
import uvloop

from tests.schedule.ground import prepared
from tests.schedule.world import ScheduleError, run_seed
from tests.support.stack import Servers


async def run_seeds(servers, seeds, trace, resume):
    seen, failed = Counter(), []
    async with prepared(servers) as ground:
        for seed in seeds:
            try:
                world = await run_seed(ground, seed, resume)
            except ScheduleError as error:
                world = error.world
                failed.append(seed)
                typer.echo(str(error), err=True)
            seen += world.seen
            if trace:
                typer.echo("\n".join(world.trace), err=True)
            elif seed % 50 == 0:
                typer.echo(f"seed {seed}", err=True)
    return seen, failed


def main(
    first: Annotated[int, typer.Option(help="The first seed.")] = 1,
    count: Annotated[int, typer.Option(min=1, help="How many seeds.")] = 1000,
    trace: Annotated[bool, typer.Option(help="Print every step.")] = False,
    resume: Annotated[bool, typer.Option(help="Run with CARDCLASH_AFTER_CRASH=resume.")] = False,
):
    """Run the real handlers under one schedule of faults for each seed."""
    began_s = time.monotonic()
    with Servers() as servers:
        seen, failed = uvloop.run(run_seeds(servers, range(first, first + count), trace, resume))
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
