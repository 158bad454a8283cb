"""`cardclash decks`: Clash Cardz deck lists, without a server."""

from collections import Counter
from typing import Annotated

import typer

from cardclash_cli.cards import SetOption, checking, usable_set
from cardclash_cli.output import fail, print_json
from cardclash_cli.simulate import AsJson

app = typer.Typer(help="Check and show Clash Cardz deck lists.", no_args_is_help=True)


@app.command()
def check(
    file: Annotated[str, typer.Argument(metavar="FILE", help="A deck list; - for standard input.")],
    cards: SetOption = None,
    as_json: AsJson = False,
) -> None:
    """List everything that is wrong with a deck, or show how it was read."""
    from cardclash_cards import DECK_SIZE, format_deck, load_deck
    from cardclash_engine.clash_cardz.cards import Element

    card_set = usable_set(cards)
    with checking(file, as_json):
        title, counts = load_deck(file, card_set)
    if as_json:
        in_order = dict(sorted(counts.items()))
        print_json({"ok": True, "problems": [], "title": title, "cards": in_order})
        return
    elements = Counter(card_set.cards[card].element for card in Counter(counts).elements())
    split = ", ".join(f"{elements[element]} {element.title()}" for element in Element)
    typer.echo(f"{format_deck(counts, card_set)}OK: {DECK_SIZE} cards ({split})")


@app.command()
def show(
    name: Annotated[
        str | None, typer.Argument(metavar="[DECK]", help="An id or name.", show_default="all")
    ] = None,
    cards: SetOption = None,
) -> None:
    """Print the starter decks and the house's decks, or one of them, as deck lists."""
    from cardclash_cards import format_deck

    card_set = usable_set(cards)
    decks = [
        (kind, deck)
        for kind, group in (("Starter", card_set.starter_decks), ("House", card_set.house_decks))
        for deck in group
    ]
    lists = [
        f"{deck.name}\n# {kind} deck {deck.id}. {deck.plan}".rstrip()
        + f"\n{format_deck(deck.counts, card_set)}"
        for kind, deck in decks
        if name is None or deck.is_called(name)
    ]
    if not lists:
        fail(f'no deck is called "{name}"; choose from {", ".join(d.id for _, d in decks)}')
    typer.echo("\n".join(lists), nl=False)
