"""Who plays in a simulation: one deck, the house's mix, or a new random deck in every match."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, TypeAlias

from cardclash_cards import DECK_SIZE, MAX_COPIES, CardSet, Invalid, load_deck
from cardclash_cards.card_set import listed
from cardclash_cards.problems import fold, quote
from cardclash_cards.textfile import STDIN, InputError, display_name
from cardclash_engine.clash_cardz import rules
from cardclash_engine.clash_cardz.model import Setup, State
from cardclash_engine.randomness import RandomStream

Listed: TypeAlias = tuple[str, ...]


class Contender(NamedTuple):
    name: str
    decks: tuple[Listed, ...]  # one is drawn for each seat; none means any legal deck

    def draw(self, card_set: CardSet, stream: RandomStream) -> Listed:
        if not self.decks:
            return stream.shuffled(list(card_set.cards) * MAX_COPIES)[:DECK_SIZE]
        return self.decks[stream.below(len(self.decks))]


def starters(card_set: CardSet) -> list[Contender]:
    return [Contender(deck.name, (listed(deck.counts),)) for deck in card_set.starter_decks]


def house(card_set: CardSet) -> Contender:
    return Contender("House", tuple(listed(deck.counts) for deck in card_set.house_decks))


def field_of(names: Sequence[str], card_set: CardSet) -> list[Contender]:
    """The contenders that a person named. With fewer than two, the starter decks join in."""
    field = [contender_named(name, card_set) for name in names]
    if len(field) < 2:
        field += [deck for deck in starters(card_set) if deck not in field]
    if len(field) < 2:
        field *= 2
    taken = [contender.name for contender in field]
    return [
        contender._replace(name=f"{contender.name} ({taken[: i + 1].count(contender.name)})")
        if taken.count(contender.name) > 1
        else contender
        for i, contender in enumerate(field)
    ]


def contender_named(name: str, card_set: CardSet) -> Contender:
    if name == STDIN or (os.path.exists(name) and not os.path.isdir(name)):
        try:
            title, counts = load_deck(name, card_set)
        except Invalid as invalid:
            raise InputError(f"{display_name(name)}: {invalid}") from None
        stem = "".join(filter(str.isprintable, Path(name).stem))
        return Contender(title or stem, (listed(counts),))
    if fold(name) == "house":
        return house(card_set)
    if fold(name) == "random":
        return Contender("Random", ())
    published = (*card_set.starter_decks, *card_set.house_decks)
    for deck in published:
        if deck.is_called(name):
            return Contender(deck.name, (listed(deck.counts),))
    known = ", ".join(("house", "random", *(deck.id for deck in published)))
    raise InputError(f"{quote(name)} is neither a deck file nor one of {known}")


def play(card_set: CardSet, decks: Sequence[Listed], key: bytes) -> State:
    """The end of a match between these seats' decks, on the server's rules."""
    setup = Setup(card_set.version, tuple(card_set.cards.values()), tuple(decks))
    return rules.play_out(rules.begin(setup, rules.deal(setup, key)), key)
