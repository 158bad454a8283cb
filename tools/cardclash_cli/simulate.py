"""`cardclash simulate`: many seeded matches, offline."""

import os
from enum import StrEnum
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cardclash_cli.output import fail, print_json
from cardclash_engine.card_clash.model import Mode
from cardclash_runtime.numbers import AS_TYPED

if TYPE_CHECKING:
    from cardclash_lab.card_clash.simulation import Tally

MAX_MATCHES = 10_000_000
MAX_JOBS = 256
MAX_STEPS = 10_000_000

_POLICIES = "house, easy, random, strongest, weakest, saver, twos, counter, exploiter"

app = typer.Typer(help="Play many seeded matches offline.", no_args_is_help=True)

Matches = Annotated[
    int,
    AS_TYPED,
    typer.Option("--matches", min=1, max=MAX_MATCHES, help="How many matches to play."),
]
Seed = Annotated[
    int, AS_TYPED, typer.Option("--seed", min=0, help="The same seed gives the same figures.")
]
Jobs = Annotated[
    int | None,
    AS_TYPED,
    typer.Option("--jobs", min=1, max=MAX_JOBS, help="Processes.", show_default="one a core"),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
CardClashMode = Annotated[Mode, typer.Option("--mode", case_sensitive=False)]


class Sparring(StrEnum):
    HOUSE = "house"
    SELF = "self"


@app.command("card-clash")
def card_clash(
    first: Annotated[str, typer.Argument(help=f"One of {_POLICIES}.")] = "house",
    second: Annotated[str, typer.Argument(help="Its opponent.")] = "random",
    mode: CardClashMode = Mode.REVEALED,
    matches: Matches = 2000,
    seed: Seed = 0,
    jobs: Jobs = None,
    as_json: AsJson = False,
) -> None:
    """Play two Card Clash policies against each other, with seats alternated."""
    from cardclash_cards.textfile import InputError
    from cardclash_lab.card_clash.simulation import policy_named, simulate

    try:
        policies = policy_named(first), policy_named(second)
    except InputError as error:
        fail(str(error))
    tally = simulate(*policies, mode, matches, seed=seed, jobs=jobs)
    _report(tally, (first, second), mode, seed, as_json)


@app.command()
def train(
    against: Annotated[
        Sparring,
        typer.Option(help="house searches for an exploit; self trains a new house."),
    ] = Sparring.HOUSE,
    mode: CardClashMode = Mode.REVEALED,
    steps: Annotated[
        int, AS_TYPED, typer.Option(min=1, max=MAX_STEPS, help="Each is one clash of 512 matches.")
    ] = 10_000,
    warm: Annotated[
        bool, typer.Option("--warm", help="Start from the house's weights, not from nothing.")
    ] = False,
    out: Annotated[
        Path | None, typer.Option(help="A new file for the weights, as a Python module.")
    ] = None,
    matches: Matches = 20_000,
    seed: Seed = 0,
    jobs: Jobs = None,
    as_json: AsJson = False,
) -> None:
    """Train a Card Clash policy, then play it against the house."""
    if find_spec("numpy") is None:
        fail("training needs NumPy: pip install numpy")
    # The matrices are small, so more threads only spin.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    from cardclash_engine.card_clash.house.policy import TrainedPolicy
    from cardclash_lab.card_clash.simulation import policy_named, simulate
    from cardclash_lab.card_clash.training import run

    if out:
        _check_can_create(out)
    weights = run.train(mode, steps, seed, against_house=against is Sparring.HOUSE, warm=warm)
    if out:
        options = f"--against {against} --mode {mode} --steps {steps} --seed {seed}"
        out.write_text(run.weights_module(weights, options + " --warm" * warm))
    trained = TrainedPolicy({mode: weights})
    tally = simulate(trained, policy_named("house"), mode, matches, seed=seed, jobs=jobs)
    _report(tally, ("trained", "house"), mode, seed, as_json)


def _check_can_create(path: Path) -> None:
    """Fail before a long run rather than after it."""
    try:
        path.touch(exist_ok=False)
        path.unlink()
    except OSError as error:
        fail(f"cannot create {path}: {error.strerror}")


def _report(tally: "Tally", names: tuple[str, str], mode: Mode, seed: int, as_json: bool) -> None:
    if as_json:
        print_json({"game": "card-clash", "mode": mode, "seed": seed, **tally.to_json(names)})
        return
    typer.echo(f"Card Clash, {mode.title()}: {tally.matches:,} matches, seed {seed}")
    typer.echo(f"{'':10}{'wins':>11}  share of decided matches (95 % interval)")
    for name, wins, rate in zip(names, (tally.wins, tally.losses), tally.win_rates, strict=True):
        typer.echo(f"{name:10}{wins:11,}  {rate}")
    typer.echo(f"{'draws':10}{tally.draws:11,}")
