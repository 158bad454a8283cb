"""`cardclash simulate ratings`."""

from dataclasses import asdict
from enum import StrEnum
from typing import Annotated

import typer

from cardclash_cli.output import print_json
from cardclash_cli.simulate import AsJson, Seed
from cardclash_runtime.numbers import AS_TYPED

_SHOWN_ROUNDS = (10, 25, 50, 100, 250, 500, 1000)


class LeagueName(StrEnum):
    BOTS = "bots"
    DICE = "dice"
    TEAM_DICE = "team-dice"


def ratings(
    league: Annotated[
        LeagueName,
        typer.Option(help="bots play Revealed on the engine. The dice follow Elo's formula."),
    ] = LeagueName.BOTS,
    players: Annotated[
        int, AS_TYPED, typer.Option(min=4, max=100_000, help="Each has a strength of its own.")
    ] = 100,
    rounds: Annotated[
        int, AS_TYPED, typer.Option(min=1, max=10_000, help="Matches for each player.")
    ] = 100,
    seed: Seed = 0,
    as_json: AsJson = False,
) -> None:
    """Rate players of known strength, and tell how well the ratings find their order."""
    from cardclash_lab.parallel import progress_bar
    from cardclash_lab.ratings import LEAGUES, simulate

    shown = []
    with progress_bar() as progress:
        task = progress.add_task("Playing", total=rounds)
        for standing in simulate(LEAGUES[league], players, rounds, seed):
            progress.update(task, advance=1, refresh=True)
            if standing.rounds in (*_SHOWN_ROUNDS, rounds):
                shown.append(standing)
    if as_json:
        after = list(map(asdict, shown))
        print_json({"league": league, "players": players, "seed": seed, "after": after})
        return
    typer.echo(f"{players:,} players, {league}, seed {seed}")
    typer.echo("matches each  rank correlation  settled  median deviation")
    for one in shown:
        typer.echo(
            f"{one.rounds:12,}{one.rank_correlation:18.3f}{one.settled:9,}{one.median_deviation:18}"
        )
