"""`cardclash simulate`: many seeded matches, offline."""

from typing import Annotated

import typer

MAX_MATCHES = 10_000_000
MAX_JOBS = 256

app = typer.Typer(help="Play many seeded matches offline.", no_args_is_help=True)

Matches = Annotated[
    int, typer.Option("--matches", min=1, max=MAX_MATCHES, help="How many matches to play.")
]
Seed = Annotated[int, typer.Option("--seed", help="The same seed gives the same figures.")]
Jobs = Annotated[
    int | None,
    typer.Option("--jobs", min=1, max=MAX_JOBS, help="Processes.", show_default="one a core"),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
