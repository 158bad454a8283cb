"""A checked card set, the rules for decks, and the setup of a match."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from cardclash_cards.problems import Invalid, Problem, fold, quote, suggestion
from cardclash_engine.clash_cardz.cards import Card
from cardclash_engine.clash_cardz.model import Deck, Setup
from cardclash_engine.clash_cardz.rules import SEAT_COUNTS

DECK_SIZE = 30
MAX_COPIES = 3

# How many copies of each card, by id.
Counts: TypeAlias = Mapping[str, int]


class PublishedDeck(NamedTuple):
    id: str
    name: str
    plan: str  # a sentence for players; may be empty
    counts: Counts

    def is_called(self, name: str) -> bool:
        return fold(name) in (fold(self.id), fold(self.name))


@dataclass(frozen=True)
class CardSet:
    version: int
    cards: Mapping[str, Card]  # by id, in the file's order
    starter_decks: tuple[PublishedDeck, ...] = ()
    house_decks: tuple[PublishedDeck, ...] = ()

    def starter_deck(self, name: str) -> PublishedDeck | None:
        """The starter deck with this id or name."""
        return next((deck for deck in self.starter_decks if deck.is_called(name)), None)


def check_deck(counts: Counts, card_set: CardSet) -> list[Problem]:
    """Every reason why these cards are no legal deck; none for a legal one."""
    if len(counts) > 2 * DECK_SIZE:  # too far off for each card to be worth a look
        return [Problem(f"the deck has {len(counts)} different cards, and may have {DECK_SIZE}")]
    problems = []
    for card_id, copies in counts.items():
        subject = f"card {quote(card_id)}"
        if card_id not in card_set.cards:
            hint = suggestion(card_id, {fold(known): known for known in card_set.cards})
            cause = f"is not in version {card_set.version} of the card set{hint}"
            problems.append(Problem(cause, subject=subject))
        if not 1 <= copies <= MAX_COPIES:
            cause = f"{copies} copies, and a deck may hold 1 to {MAX_COPIES}"
            problems.append(Problem(cause, subject=subject))
    return problems + check_size(sum(counts.values()))


def check_size(size: int) -> list[Problem]:
    if size == DECK_SIZE:
        return []
    cards = "1 card" if size == 1 else f"{size} cards"
    remedy = f"add {DECK_SIZE - size}" if size < DECK_SIZE else f"remove {size - DECK_SIZE}"
    return [Problem(f"the deck has {cards} and must have {DECK_SIZE}: {remedy}")]


def listed(counts: Counts) -> tuple[str, ...]:
    """One id per copy, in the order that a match's shuffle starts from."""
    return tuple(card_id for card_id in sorted(counts) for _ in range(counts[card_id]))


def build_setup(card_set: CardSet, decks: Sequence[Counts | None]) -> Setup:
    """The setup for these seats' decks, None being a bot's seat. Raises Invalid for a bad deck."""
    if len(decks) not in SEAT_COUNTS:
        raise ValueError(f"Clash Cardz is for 2 or 4 seats, not {len(decks)}")
    problems = [
        Problem(str(problem), subject=f"seat {seat}")
        for seat, deck in enumerate(decks)
        if deck is not None
        for problem in check_deck(deck, card_set)
    ]
    if problems:
        raise Invalid(problems)
    house = card_set.house_decks if None in decks else ()
    in_play = set[str]().union(*filter(None, decks), *(deck.counts for deck in house))
    return Setup(
        card_set.version,
        tuple(card_set.cards[card_id] for card_id in sorted(in_play)),
        tuple(None if deck is None else listed(deck) for deck in decks),
        tuple(Deck(deck.name, listed(deck.counts)) for deck in house),
    )
