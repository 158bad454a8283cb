"""`cardclash cards`: Clash Cardz card sets, without a server."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated

import typer

from cardclash_cli.output import FAILED_CHECK, WRONG_CALL, fail, print_json, printable
from cardclash_cli.simulate import AsJson

if TYPE_CHECKING:
    from cardclash_cards import CardSet

app = typer.Typer(help="Check and list Clash Cardz card sets.", no_args_is_help=True)

_SHIPPED = "the shipped set"

SetFile = Annotated[
    str | None,
    typer.Argument(
        metavar="[FILE]", help="A card set; - for standard input.", show_default=_SHIPPED
    ),
]
SetOption = Annotated[
    str | None, typer.Option("--cards", metavar="FILE", help="A card set.", show_default=_SHIPPED)
]


@app.command()
def check(file: SetFile = None, as_json: AsJson = False) -> None:
    """List everything that is wrong with a card set and its decks."""
    from cardclash_cards import load_card_set

    with checking(file, as_json):
        card_set = load_card_set(file)
    sizes = {
        "cards": len(card_set.cards),
        "starter_decks": len(card_set.starter_decks),
        "house_decks": len(card_set.house_decks),
    }
    if as_json:
        print_json({"ok": True, "problems": [], "version": card_set.version, **sizes})
    else:
        contents = ", ".join(f"{n} {what.replace('_', ' ')}" for what, n in sizes.items())
        typer.echo(f"OK: version {card_set.version}, with {contents}")


@app.command("list")
def list_cards(file: SetFile = None, as_json: AsJson = False) -> None:
    """Show each card with its rules text."""
    from cardclash_cards.card_data import card_data
    from cardclash_engine.clash_cardz.text import rules_text

    card_set = usable_set(file)
    cards = card_set.cards.values()
    if as_json:
        listed = [card_data(card) | {"rules_text": rules_text(card)} for card in cards]
        print_json({"version": card_set.version, "cards": listed})
        return
    width = max(len(card.name) for card in cards)
    for card in cards:
        figures = f"{card.element.title():5}  {card.damage:3} damage  {card.heal:3} heal"
        typer.echo(f"{card.name:{width}}  {figures}  {', '.join(card.groups)}".rstrip())
        if card.effect:
            typer.echo(f"    {rules_text(card)}")


@app.command()
def export() -> None:
    """Print the shipped set's file, to start a new version from."""
    from cardclash_cards import shipped_text

    typer.echo(shipped_text(), nl=False)


def usable_set(file: str | None) -> "CardSet":
    """The set that a command works with. Its faults end the command as unreadable input."""
    from cardclash_cards import load_card_set

    with checking(file, as_json=False, code=WRONG_CALL):
        return load_card_set(file)


@contextmanager
def checking(file: str | None, as_json: bool, code: int = FAILED_CHECK) -> Iterator[None]:
    """End the command with all of a file's problems, one a line, if it has any."""
    from cardclash_cards import Invalid
    from cardclash_cards.textfile import InputError, display_name

    try:
        yield
    except InputError as error:
        fail(str(error))
    except Invalid as invalid:
        if as_json:
            print_json({"ok": False, "problems": [p._asdict() for p in invalid.problems]})
        else:
            for problem in invalid.problems:
                line = f"{display_name(file) if file else _SHIPPED}: {problem}"
                typer.echo(printable(line), err=code == WRONG_CALL)
        raise typer.Exit(code) from None
