"""`cardclash rules`: the server's rules, without a server."""

from typing import Annotated

import typer

from cardclash_cli.output import fail, print_json

app = typer.Typer(help="Run the game rules offline.", no_args_is_help=True)


@app.command()
def run(
    file: Annotated[
        str, typer.Argument(metavar="FILE", help="Scenarios as JSON Lines; - for standard input.")
    ],
) -> None:
    """Print each scenario's outcome as a line of JSON. See docs/clients/scenarios.md."""
    from cardclash_cards.textfile import InputError
    from cardclash_lab.scenario_file import run_file

    try:
        for outcome in run_file(file):
            print_json(outcome)
    except InputError as error:
        fail(str(error))
