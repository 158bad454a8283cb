"""The 54 cards of Card Clash."""

from enum import IntEnum
from typing import NamedTuple


class Rank(IntEnum):
    """The value is the strength. A Joker has none in a clash, and sorts as the strongest."""

    TWO = 2
    THREE = 3
    FOUR = 4
    FIVE = 5
    SIX = 6
    SEVEN = 7
    EIGHT = 8
    NINE = 9
    TEN = 10
    JACK = 11
    QUEEN = 12
    KING = 13
    ACE = 14
    JOKER = 15


class Card(NamedTuple):
    rank: Rank
    code: str  # as the API and the logs write it: "2C", "10H", "AS", "Joker"

    def __str__(self) -> str:
        return self.code


JOKER = Card(Rank.JOKER, "Joker")

_FACES = {Rank.JACK: "J", Rank.QUEEN: "Q", Rank.KING: "K", Rank.ACE: "A"}

# In the order that the shuffle starts from.
DECK = (
    *(
        Card(rank, _FACES.get(rank, str(rank.value)) + suit)
        for rank in Rank
        if rank is not Rank.JOKER
        for suit in "CDHS"
    ),
    JOKER,
    JOKER,
)

BY_CODE = {card.code: card for card in DECK}
