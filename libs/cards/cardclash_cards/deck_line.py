"""One line of a deck list: the card that it names, and then how many.

The name is found first, since a name may hold digits and punctuation of its own. What stands before
and after it is cut into cells. A cell is a count, or else a note, such as an element or a set.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from cardclash_cards.card_set import DECK_SIZE, MAX_COPIES, CardSet
from cardclash_cards.problems import fold
from cardclash_engine.clash_cardz.cards import Card

# The x of "3xShorty" is a word of its own.
_WORD = re.compile(r"\d+|(?<=\d)[xX]|[^\W\d_]+")
_BETWEEN_CELLS = re.compile(r"[,;:|\t()\[\]{}<>=]|(?<!\S)[-–—/]+(?!\S)|\.{2,}")
_COUNT = re.compile(
    r"[\W_]*?(?:[x×*] ?)?(?P<number>-?[0-9]{1,9})(?:\.0+)?(?: ?[x×*]| cop(?:y|ies)(?: of)?)?[\W_]*",
    re.IGNORECASE,
)
# As in "3 Shorty (CCZ) 11".
_SET_AND_NUMBER = re.compile(r"[(\[] ?[^\W\d_]\w* ?[)\]] ?[0-9]+\w?(?![\w×])(?<![xX])")
_COUNT_FIRST = re.compile(r"[\t,;]*[x×-]?[0-9]+[\s,;:x×*]", re.IGNORECASE)
_LEADING_COUNT = re.compile(r"[x×]?(-?[0-9]{1,9})(?:\.0+)?(?: ?[x×*])? (.+)", re.IGNORECASE)
_TRAILING_COUNT = re.compile(r"(.+?) (?:[x×*] ?)?(-?[0-9]{1,9})[x×]?", re.IGNORECASE)


class Line(NamedTuple):
    """What a line says. With no card, `name` is the words that may have been meant as one."""

    number: int
    text: str
    name: str
    card: Card | None
    counts: tuple[int, ...]  # none if it gives no count, and several if it could mean any of them
    notes: tuple[str, ...]  # its other cells, but for those that describe the card

    @property
    def copies(self) -> int:
        return self.counts[0] if self.counts else 1

    @property
    def starts_with_count(self) -> bool:
        return bool(self.counts and self.name and _COUNT_FIRST.match(self.text))


class LineReader:
    def __init__(self, card_set: CardSet) -> None:
        cards = card_set.cards.values()
        self._cards = {fold(name): card for card in cards for name in (card.id, card.name)}
        self._longest = max(map(len, self._cards), default=0)
        self.spellings = {folded: card.name for folded, card in self._cards.items()}

    def read(self, number: int, text: str) -> Line:
        for start, end, card in self._names_in(text):
            before, after = _cells(text[:start]), _cells(text[end:])
            # In "3 Shorty Rush", Shorty is only part of a name.
            if _may_touch(before[-1], card) and _may_touch(after[0], card):
                if any(map(_COUNT.fullmatch, before)):
                    after = _cells(_SET_AND_NUMBER.sub(",", text[end:]))
                numbers, notes = _numbers_and_notes([*before, *after])
                notes = tuple(note for note in notes if not _describes(note, card))
                return Line(number, text, card.name, card, _counts(numbers, card), notes)
        numbers, notes = _numbers_and_notes(_cells(text))
        name = notes[0] if notes else ""
        if counted := _LEADING_COUNT.fullmatch(name):
            numbers, name = [*numbers, int(counted[1])], counted[2]
        elif counted := _TRAILING_COUNT.fullmatch(name):
            numbers, name = [*numbers, int(counted[2])], counted[1]
        return Line(number, text, name, None, tuple(numbers[:1]), notes[1:])

    def other_card(self, line: Line) -> Card | None:
        """A second card on the line, which would be lost if it were taken for a note."""
        for note in line.notes:
            if (card := self.read(line.number, note).card) and card is not line.card:
                return card
        return None

    def _names_in(self, text: str) -> list[tuple[int, int, Card]]:
        """From the left, and the longest first, so that "7 Seas" is not seven of "Seas"."""
        return sorted(self._runs_of_words(text), key=lambda found: (found[0], -found[1]))

    def _runs_of_words(self, text: str) -> Iterator[tuple[int, int, Card]]:
        words = [(word.start(), word.end(), fold(word[0])) for word in _WORD.finditer(text)]
        for first, (start, _, _) in enumerate(words):
            run = ""
            for _, end, word in words[first:]:
                if len(run := run + word) > self._longest:
                    break
                if run in self._cards:
                    yield start, end, self._cards[run]


def _cells(text: str) -> list[str]:
    return [cell.strip() for cell in _BETWEEN_CELLS.split(text)]


def _may_touch(cell: str, card: Card) -> bool:
    """Whether this can stand beside the card's name with only a space between."""
    return not fold(cell) or bool(_COUNT.fullmatch(cell)) or _describes(cell, card, by_name=False)


def _describes(cell: str, card: Card, *, by_name: bool = True) -> bool:
    names = (card.id, card.name) if by_name else ()
    return fold(cell) in map(fold, (card.element, *card.groups, *names))


def _numbers_and_notes(cells: list[str]) -> tuple[list[int], tuple[str, ...]]:
    numbers, notes = [], []
    for cell in cells:
        if count := _COUNT.fullmatch(cell):
            numbers.append(int(count["number"]))
        elif fold(cell):
            notes.append(cell)
    return numbers, tuple(notes)


def _counts(numbers: list[int], card: Card) -> tuple[int, ...]:
    """Those of a line's numbers that could be its count."""
    if len(numbers) > 1:
        # A row of a sheet may give the card's own figures, or its number in a collection.
        if card.damage in numbers and card.heal in numbers and card.damage > MAX_COPIES:
            numbers.remove(card.damage)
            numbers.remove(card.heal)
        numbers = [number for number in numbers if number <= DECK_SIZE] or numbers[:1]
    others = (number for number in numbers[1:] if 1 <= number <= MAX_COPIES)
    return tuple(dict.fromkeys((*numbers[:1], *others)))
