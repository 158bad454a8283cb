"""How every command reports."""

import json
from typing import NoReturn

import typer

FAILED_CHECK = 1
WRONG_CALL = 2


def fail(message: str, code: int = WRONG_CALL) -> NoReturn:
    """End the command with one line on standard error."""
    typer.echo(f"cardclash: {printable(message)}", err=True)
    raise typer.Exit(code)


def print_json(value: object) -> None:
    typer.echo(json.dumps(value))


def printable(text: str) -> str:
    """Escape whatever in `text` a terminal would obey instead of show."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)
