"""Deck lists as players type them, paste them from a sheet or copy them from a deck site."""

import re
import unicodedata
from collections import Counter
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from cardclash_cards.card_set import MAX_COPIES, CardSet, Counts, check_size
from cardclash_cards.deck_layout import MAX_HEADING_LINES as MAX_HEADING_LINES
from cardclash_cards.deck_layout import Layout, count_column, divides_the_list, without_sideboard
from cardclash_cards.deck_line import Line, LineReader
from cardclash_cards.problems import Invalid, Problem, fold, quote, suggestion
from cardclash_cards.textfile import MIB, encoding_or_windows_1252, plain_lines, read_text

MAX_DECK_CHARS = 20_000
MAX_DECK_LINES = 100  # not counting blank lines, comments and a sideboard
MAX_LINE_CHARS = 200
MAX_TITLE_CHARS = 60

COMMENT = re.compile(r"#|//")
_BULLET = re.compile(r"^[-*•–]\s+")
# A chat program's code fence, Excel's note of its separator, and a terminal's colours.
_MARKUP = re.compile(r"^```(?:csv|tsv|te?xt)\s*$|^\W*sep=\W*$|\x1b\[[0-9;]*m")
_LIST_NUMBER = re.compile(r"([0-9]{1,3})[.)]\s+")


class DeckList(NamedTuple):
    title: str | None
    counts: Counts


def load_deck(path: str | Path, card_set: CardSet) -> DeckList:
    """The deck in a file. Raises InputError if it is unreadable, or Invalid."""
    return parse_deck(read_text(path, max_bytes=MIB, encoding=encoding_or_windows_1252), card_set)


def parse_deck(text: str, card_set: CardSet) -> DeckList:
    """A legal deck, or Invalid with everything that is wrong."""
    if len(text) > MAX_DECK_CHARS:
        raise Invalid(
            [Problem(f"the list is longer than the limit of {MAX_DECK_CHARS} characters")]
        )
    reader = LineReader(card_set)
    lines = _lines_of(text, reader)
    if len(lines) > MAX_DECK_LINES:
        raise Invalid([Problem(f"the list has more than the limit of {MAX_DECK_LINES} lines")])
    layout = Layout(lines, card_set, reader.spellings)
    counts, problems = _count(layout.entries, reader)
    if problems:
        raise Invalid(problems)
    title = "".join(filter(str.isprintable, " ".join(layout.title.split()))).strip(" ,;")
    return DeckList(title[:MAX_TITLE_CHARS].strip(" :") or None, counts)


def _lines_of(text: str, reader: LineReader) -> list[Line]:
    """All but blank lines, comments and the sideboard."""
    texts, dividers = {}, {}
    for n, line in enumerate(plain_lines(text).split("\n"), 1):
        plain = unicodedata.normalize("NFKC", _MARKUP.sub("", line))
        said, *comment = COMMENT.split(plain, maxsplit=1)
        # A line with no letter or digit is blank or a rule.
        if fold(tidy := _tidy(said)):
            texts[n] = tidy
        elif comment and divides_the_list(comment[0]):
            dividers[n] = _tidy(comment[0])
    in_order = sorted((_without_numbering(texts) | dividers).items())
    lines = without_sideboard(count_column([reader.read(n, line) for n, line in in_order]))
    return [line for line in lines if line.number not in dividers]


def _tidy(said: str) -> str:
    visible = "".join(c for c in said.replace('"', " ") if unicodedata.category(c) != "Cf")
    cells = (" ".join(cell.split()) for cell in visible.split("\t"))
    return _BULLET.sub("", "\t".join(cells).strip(" "))[:MAX_LINE_CHARS]


def _without_numbering(texts: dict[int, str]) -> dict[int, str]:
    """Numbers that run 1., 2., 3. down the list are not counts."""
    marks = {n: mark for n, text in texts.items() if (mark := _LIST_NUMBER.match(text))}
    numbers = [0, *(int(mark[1]) for mark in marks.values())]
    if len(marks) < 2 or not all(number in (1, last + 1) for last, number in pairwise(numbers)):
        return texts
    return texts | {n: texts[n][mark.end() :] for n, mark in marks.items()}


def _count(entries: list[Line], reader: LineReader) -> tuple[Counts, list[Problem]]:
    counts: Counter[str] = Counter()
    problems = []
    for line in entries:
        if cause := _fault(line, reader):
            problems.append(Problem(cause, line.number))
        elif line.card and line.copies:
            counts[line.card.id] += line.copies
            if (copies := counts[line.card.id]) > MAX_COPIES:
                cause = f"makes {copies} copies of {line.name}, and a deck may hold {MAX_COPIES}"
                problems.append(Problem(cause, line.number))
    # Unknown cards count too, so that one typo is one problem.
    return dict(counts), problems + check_size(sum(max(line.copies, 0) for line in entries))


def _fault(line: Line, reader: LineReader) -> str | None:
    if line.card is None:
        name = line.name or line.text.strip("\t,; ")
        return f"there is no card named {quote(name)}{suggestion(name, reader.spellings)}"
    if other := reader.other_card(line):
        return f"names both {line.name} and {other.name}; give each card its own line"
    if line.notes and not line.counts:
        return f"could be one {line.name} or a remark; give it a count, or start it with #"
    if len(line.counts) > 1:
        readings = " or ".join(map(str, line.counts))
        return f"the count of {line.name} could be {readings}; leave one number on the line"
    if line.copies < 0:
        return f"the count of {line.name} is negative ({line.copies})"
    return None


def format_deck(counts: Counts, card_set: CardSet) -> str:
    """The list that `parse_deck` reads back as these cards, in the set's order."""
    cards = (card for card in card_set.cards.values() if card.id in counts)
    return "".join(f"{counts[card.id]} {card.name}\n" for card in cards)
