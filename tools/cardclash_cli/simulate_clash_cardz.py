"""`cardclash simulate clash-cardz` and `cardclash simulate deck-search`."""

import os
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from cardclash_cli.cards import SetOption, usable_set
from cardclash_cli.output import fail, print_json
from cardclash_cli.simulate import MAX_MATCHES, AsJson, Jobs, Seed
from cardclash_runtime.numbers import AS_TYPED

# A pairing's outcomes are all in memory at once.
MAX_PAIRING_MATCHES = 200_000
MAX_DECKS = 50

_DECK_HELP = "A deck file, a published deck's id, `house` for the house's mix, or `random`."


class Mode(StrEnum):
    ONE_VS_ONE = "1v1"
    TWO_VS_TWO = "2v2"

    @property
    def seats(self) -> int:
        return 2 if self is Mode.ONE_VS_ONE else 4


def _pairing_matches(name: str, help_text: str) -> typer.models.OptionInfo:
    option: typer.models.OptionInfo = typer.Option(
        name, min=1, max=MAX_PAIRING_MATCHES, help=help_text
    )
    return option


def clash_cardz(
    decks: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[DECK]...",
            help=f"{_DECK_HELP} With fewer than two, the starter decks join in.",
            show_default=False,
        ),
    ] = None,
    matches: Annotated[
        int, AS_TYPED, _pairing_matches("--matches", "Matches for each pairing.")
    ] = 1000,
    mode: Annotated[
        Mode, typer.Option(help="In 2v2, teammates play the same DECK.")
    ] = Mode.ONE_VS_ONE,
    cards: SetOption = None,
    csv: Annotated[Path | None, typer.Option(metavar="FILE", help="Also write CSV.")] = None,
    chart: Annotated[
        Path | None, typer.Option(metavar="FILE.svg", help="Also draw a chart.")
    ] = None,
    seed: Seed = 0,
    jobs: Jobs = None,
    as_json: AsJson = False,
) -> None:
    """Play every deck against every other: win rates by deck and card, lengths and effects."""
    from cardclash_cards.textfile import InputError
    from cardclash_lab.clash_cardz import report
    from cardclash_lab.clash_cardz.chart import to_svg
    from cardclash_lab.clash_cardz.contenders import field_of
    from cardclash_lab.clash_cardz.simulation import simulate
    from cardclash_lab.clash_cardz.tables import print_tables

    names = decks or []
    if len(names) > MAX_DECKS:
        fail(f"{len(names)} decks were given, and the limit is {MAX_DECKS}")
    if chart and chart.suffix.lower() != ".svg":
        fail(f"the chart is an SVG picture, so name it {chart.stem}.svg")
    inputs = [Path(name) for name in (*names, cards) if name]
    _check_writable(csv, inputs)
    _check_writable(chart, [*inputs, csv] if csv else inputs)
    card_set = usable_set(cards)
    try:
        field = field_of(names, card_set)
    except InputError as error:
        fail(str(error))
    results = simulate(card_set, field, matches, seats=mode.seats, seed=seed, jobs=jobs)
    if as_json:
        print_json({"game": "clash-cardz", "mode": mode, **report.to_json(results)})
    else:
        print_tables(results)
    for path, render in ((csv, report.to_csv), (chart, to_svg)):
        if path:
            try:
                path.write_text(render(results), "utf-8", newline="")
            except OSError as error:
                fail(f"cannot write {path}: {error.strerror}")


def _check_writable(path: Path | None, others: list[Path]) -> None:
    """Before the run, so that a slip of the keyboard does not cost its minutes, or a deck."""
    if path is None:
        return
    if os.path.realpath(path) in map(os.path.realpath, others):
        fail(f"cannot write {path}: this command already uses that file")
    if os.path.isdir(path):
        fail(f"cannot write {path}: it is a directory")
    if not os.path.isdir(path.parent):
        fail(f"cannot write {path}: there is no directory {path.parent}")


def deck_search(
    against: Annotated[str, typer.Option(metavar="DECK", help=_DECK_HELP)] = "house",
    matches: Annotated[
        int,
        AS_TYPED,
        typer.Option(min=1, max=MAX_MATCHES // 4, help="About how many to spend on the search."),
    ] = 300_000,
    test_matches: Annotated[
        int,
        AS_TYPED,
        _pairing_matches("--test-matches", "Fresh matches that measure the deck found."),
    ] = 10_000,
    start: Annotated[
        str | None,
        typer.Option("--from", metavar="DECK", help="Improve this deck, and start nowhere else."),
    ] = None,
    mode: Annotated[
        Mode, typer.Option(help="In 2v2 the opponent also has the teammate's seat.")
    ] = Mode.ONE_VS_ONE,
    even: Annotated[bool, typer.Option("--even", help="Hold ten cards of each element.")] = False,
    cards: SetOption = None,
    seed: Seed = 0,
    jobs: Jobs = None,
    as_json: AsJson = False,
) -> None:
    """Search for the Clash Cardz deck that wins most against the house, and print its list."""
    from cardclash_cards import format_deck
    from cardclash_cards.textfile import InputError
    from cardclash_lab.clash_cardz.contenders import contender_named
    from cardclash_lab.clash_cardz.report import record_json
    from cardclash_lab.clash_cardz.search import Scope, search

    card_set = usable_set(cards)
    try:
        opponent = contender_named(against, card_set)
        scope = Scope(contender_named(start, card_set) if start else None, even, mode.seats)
        counts, record = search(
            card_set, opponent, scope, matches, test_matches=test_matches, seed=seed, jobs=jobs
        )
    except InputError as error:
        fail(str(error))
    if as_json:
        found = {"mode": mode, "against": opponent.name, "cards": dict(sorted(counts.items()))}
        print_json(found | record_json(record))
    else:
        verdict = f"# Wins {record.win_rate} of {record.matches:,} fresh {mode} matches"
        typer.echo(f"{verdict} against {opponent.name}\n{format_deck(counts, card_set)}", nl=False)
