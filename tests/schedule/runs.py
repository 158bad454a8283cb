"""Many seeds in one process, on servers of its own."""

from collections import Counter

import typer
import uvloop

from tests.schedule.ground import prepared
from tests.schedule.world import ScheduleError, run_seed
from tests.support.stack import Servers


def run_share(seeds, trace, resume):
    """What was seen, and the seeds that failed. If `resume` is None, the even seeds have it."""
    with Servers() as servers:
        return uvloop.run(_run_seeds(servers, seeds, trace, resume))


async def _run_seeds(servers, seeds, trace, resume):
    seen, failed = Counter(), []
    async with prepared(servers) as ground:
        for seed in seeds:
            try:
                world = await run_seed(ground, seed, seed % 2 == 0 if resume is None else resume)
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
