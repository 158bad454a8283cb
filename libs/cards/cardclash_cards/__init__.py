"""Clash Cardz's card sets and decks: the shipped set, and reading and checking any other."""

from cardclash_cards.card_set import (
    DECK_SIZE,
    MAX_COPIES,
    CardSet,
    Counts,
    PublishedDeck,
    build_setup,
    check_deck,
)
from cardclash_cards.deck_list import DeckList, format_deck, load_deck, parse_deck
from cardclash_cards.problems import Invalid, Problem
from cardclash_cards.set_file import load_card_set, parse_card_set, shipped_set, shipped_text

__all__ = [
    "DECK_SIZE",
    "MAX_COPIES",
    "CardSet",
    "Counts",
    "DeckList",
    "Invalid",
    "Problem",
    "PublishedDeck",
    "build_setup",
    "check_deck",
    "format_deck",
    "load_card_set",
    "load_deck",
    "parse_card_set",
    "parse_deck",
    "shipped_set",
    "shipped_text",
]
