"""The lines of a deck list that are not the deck: its title, headings, totals and sideboard."""

import re
from itertools import takewhile

from cardclash_cards.card_set import DECK_SIZE, MAX_COPIES, CardSet
from cardclash_cards.deck_line import Line
from cardclash_cards.problems import fold, nearest
from cardclash_engine.clash_cardz.cards import Element

MAX_HEADING_LINES = 5

_SIDEBOARD = re.compile(r"\b(?:side|maybe)[ -]?(?:board|deck)", re.IGNORECASE)

_ASIDE = ("sb", "side", "sideboard", "maybe", "maybeboard", "considering", "bench", "reserves")
_MAIN = ("deck", "main", "maindeck", "mainboard", "decklist")
_COUNT_COLUMNS = ("count", "copies", "qty", "quantity", "amount")
_NAME_COLUMNS = ("card", "cards", "name", "cardname", "id")
_TOTALS = ("total", "subtotal", "sum", "size", "in", "of", "number", "grand")
_LABEL_WORDS = frozenset((*_MAIN, *_COUNT_COLUMNS, *_NAME_COLUMNS, *_TOTALS))
_COLUMN_MARK = re.compile(r"[,;|\t]")
_LETTERS = re.compile(r"[^\W\d_]+")


def count_column(lines: list[Line]) -> list[Line]:
    """Under a header such as "No,Card,Count", a row's count is the number in that column."""
    header = next(filter(_is_column_header, lines[:MAX_HEADING_LINES]), None)
    if header is None:
        return lines
    names = [fold(name) for name in _COLUMN_MARK.split(header.text)]
    column = next((i for i, name in enumerate(names) if name in _COUNT_COLUMNS), None)

    def counted(line: Line) -> Line:
        cells = _COLUMN_MARK.split(line.text)
        if column is None or not line.card or len(cells) != len(names):
            return line
        count = re.fullmatch(r"([0-9]{1,9})(\.0+)?", cells[column].strip())
        return line._replace(counts=(int(count[1]),)) if count else line

    return list(map(counted, lines))


def divides_the_list(comment: str) -> bool:
    """Deck sites write "// Sideboard" and "// Main"."""
    words = "".join(filter(str.isalpha, comment.casefold())).removesuffix("cards")
    return words in _MAIN or bool(_SIDEBOARD.fullmatch(words))


def without_sideboard(lines: list[Line]) -> list[Line]:
    """A sideboard runs from its heading to the end, or to a heading such as "Main deck"."""
    kept: list[Line] = []
    is_aside = False
    cards = [i for i, line in enumerate(lines) if line.card] or [0]
    has_main = any(map(_opens_main, lines[: cards[-1]]))
    for i, line in enumerate(lines):
        if _opens_sideboard(line):
            # Above all the cards, and with no heading for the deck, it is a title: "No sideboard".
            is_aside = i > cards[0] or has_main
        elif _opens_main(line):
            is_aside = False
        if not is_aside and not (line.card and any(map(_is_aside, line.notes))):
            kept.append(line)
    return kept


def _is_aside(words: str) -> bool:
    return fold(words).removesuffix("cards") in _ASIDE


def _opens_sideboard(line: Line) -> bool:
    if line.card:  # as in "Sideboard: 3 Night Nurse"
        return bool(line.notes and _SIDEBOARD.fullmatch(line.text.partition(":")[0]))
    return bool(_SIDEBOARD.search(line.text)) or _is_aside(line.name)


def _opens_main(line: Line) -> bool:
    return not line.card and fold(line.name) in _MAIN


class Layout:
    """Tells a list's title and its cards, mistyped ones included, from its other lines."""

    def __init__(self, lines: list[Line], card_set: CardSet, spellings: dict[str, str]) -> None:
        self._lines = lines
        self._spellings = spellings
        groups = {group for card in card_set.cards.values() for group in card.groups}
        self._sections = {fold(name) for name in (*Element, *groups)}
        self._top = next(
            (i for i in range(len(lines[:MAX_HEADING_LINES])) if not self._is_above_the_deck(i)),
            len(lines[:MAX_HEADING_LINES]),
        )

    @property
    def title(self) -> str:
        if not self._top or _is_column_header(first := self._lines[0]):
            return ""
        is_a_section = self._names_section(first) and any(map(self._names_section, self._lines[1:]))
        return "" if is_a_section else first.text

    @property
    def entries(self) -> list[Line]:
        below = range(self._top, len(self._lines))
        return [self._lines[i] for i in below if not self._is_label(i)]

    def _is_above_the_deck(self, i: int) -> bool:
        line, rest = self._lines[i], [line for line in self._lines[i + 1 :] if line.card]
        rest_is_a_deck = sum(entry.copies for entry in rest) == DECK_SIZE
        if line.card:
            # A deck may be named after a card. But a line like those below it is one of them.
            is_plain = not line.counts or line.copies > DECK_SIZE
            is_odd = bool(line.notes) or (i == 0 and rest_is_a_deck and _stands_out(line, rest))
            return is_plain and rest_is_a_deck and is_odd
        if self._is_label(i):
            return True
        if line.starts_with_count and line.copies <= DECK_SIZE:
            return False
        is_marked = re.search(r"[ (][x×] ?\d\)?$", line.text, re.IGNORECASE)  # unlike "Season 2"
        return not is_marked and (rest_is_a_deck or not nearest(line.name, self._spellings))

    def _is_label(self, i: int) -> bool:
        """A heading, a total or the names of a sheet's columns."""
        line = self._lines[i]
        if line.card:
            return False
        if line.text.rstrip("\t,; ").endswith(":"):
            return True
        if line.starts_with_count and line.copies <= MAX_COPIES:  # a row that has lost its name
            return False
        if self._names_section(line) or _is_column_header(line):
            return True
        if not line.name:  # the sum under a column
            return line.copies > MAX_COPIES
        if _LABEL_WORDS.issuperset(_LETTERS.findall(line.name.casefold()) or [""]):
            return True
        # Any other heading shows itself by counting the cards under it, as in "Healers (9)".
        section = takewhile(lambda below: below.card, self._lines[i + 1 :])
        is_tally = MAX_COPIES < line.copies == sum(entry.copies for entry in section)
        return is_tally and not line.starts_with_count

    def _names_section(self, line: Line) -> bool:
        return not line.card and fold(line.name).removesuffix("cards") in self._sections


def _stands_out(line: Line, rest: list[Line]) -> bool:
    """From the cards below it: they all have counts, or there is a gap after it alone."""
    if all(entry.counts for entry in rest):
        return True
    return rest[0].number - line.number > rest[1].number - rest[0].number


def _is_column_header(line: Line) -> bool:
    cells = {fold(cell) for cell in (line.name, *line.notes)}
    return not line.card and bool(cells & {*_COUNT_COLUMNS} and cells & {*_NAME_COLUMNS})
