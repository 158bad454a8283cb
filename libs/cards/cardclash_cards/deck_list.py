"""Deck lists as players type them: `3 Shorty`, `3x shorty`, `Shorty x3`."""

import re
import unicodedata
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from cardclash_cards.card_set import DECK_SIZE, MAX_COPIES, CardSet, Counts, check_size
from cardclash_cards.problems import Invalid, Problem, fold, nearest, quote, suggestion
from cardclash_cards.textfile import MIB, plain_lines, read_text
from cardclash_engine.clash_cardz.cards import Card

MAX_DECK_CHARS = 20_000
MAX_DECK_LINES = 100  # not counting blank lines and comments
MAX_LINE_CHARS = 200
MAX_TITLE_CHARS = 60
MAX_HEADING_LINES = 5

COMMENT = re.compile(r"#|//")
_BULLET = re.compile(r"^[-*•–]\s+")
_COUNT = r"(?P<count>-?[0-9]{1,9})(?:\.0+)?"
# Tried in this order. The separators let rows pasted from a spreadsheet through.
_COUNT_FIRST = (
    re.compile(rf"[x×]?{_COUNT}\s?[x×*][\s,;:]+(?P<name>.+)", re.IGNORECASE),
    re.compile(rf"[x×]?{_COUNT}[\s,;:]+(?P<name>.+)", re.IGNORECASE),
    re.compile(rf"{_COUNT}[x×*](?P<name>.+)", re.IGNORECASE),
)
_COUNT_LAST = (
    re.compile(rf"(?P<name>.+?)[\s,;:(]+[x×*]\s?{_COUNT}\)?", re.IGNORECASE),
    re.compile(rf"(?P<name>.+?)[×*]{_COUNT}"),
)
_BARE_NUMBER_LAST = re.compile(rf"(?P<name>.+?)[\s,;:(]+{_COUNT}[x×]?\)?", re.IGNORECASE)


class DeckList(NamedTuple):
    title: str | None
    counts: Counts


class _Entry(NamedTuple):
    line: int
    text: str
    name: str
    card: Card | None
    copies: int
    # Whether it is written as only a card would be, unlike "Shorty" or "Season 2".
    counted: bool


def load_deck(path: str | Path, card_set: CardSet) -> DeckList:
    """The deck in a file. Raises InputError if it is unreadable, or Invalid."""
    return parse_deck(read_text(path, max_bytes=MIB), card_set)


def parse_deck(text: str, card_set: CardSet) -> DeckList:
    """A legal deck, or Invalid with everything that is wrong."""
    if len(text) > MAX_DECK_CHARS:
        raise Invalid(
            [Problem(f"the list is longer than the limit of {MAX_DECK_CHARS} characters")]
        )
    lines = [(n, _tidy(line)) for n, line in enumerate(plain_lines(text).split("\n"), 1)]
    # A line with no letter or digit is blank, a rule, or a chat program's code fence.
    lines = [(n, line) for n, line in lines if fold(line)]
    if len(lines) > MAX_DECK_LINES:
        raise Invalid([Problem(f"the list has more than the limit of {MAX_DECK_LINES} lines")])
    cards = {fold(name): card for card in card_set.cards.values() for name in (card.id, card.name)}
    names = {folded: card.name for folded, card in cards.items()}
    entries = [_read_entry(n, line, cards) for n, line in lines]
    heading = _heading_length(entries, names)
    # Below the title, a line such as "Green:" heads a section.
    body = [entry for entry in entries[heading:] if entry.card or not entry.text.endswith(":")]
    counts, problems = _count(body, names)
    if problems:
        raise Invalid(problems)
    title = "".join(filter(str.isprintable, entries[0].text)) if heading else ""
    return DeckList(title[:MAX_TITLE_CHARS].strip(" :") or None, counts)


def _tidy(line: str) -> str:
    line = COMMENT.split(unicodedata.normalize("NFKC", line), maxsplit=1)[0].replace('"', " ")
    visible = "".join(c for c in line if unicodedata.category(c) != "Cf")
    return _BULLET.sub("", " ".join(visible.split()).strip(" ,;"))[:MAX_LINE_CHARS]


def _read_entry(line: int, text: str, cards: dict[str, Card]) -> _Entry:
    readings = []
    for pattern in (*_COUNT_FIRST, *_COUNT_LAST, _BARE_NUMBER_LAST):
        if match := pattern.fullmatch(text):
            name, count = match["name"], int(match["count"])
            counted = pattern is not _BARE_NUMBER_LAST and count <= DECK_SIZE
            readings.append(_Entry(line, text, name, cards.get(fold(name)), count, counted))
    # A whole line that is a name comes first, for cards such as "7 Seas" and "Unit 3".
    whole = _Entry(line, text, text, cards.get(fold(text)), copies=1, counted=False)
    return next((entry for entry in (whole, *readings) if entry.card), (*readings, whole)[0])


def _heading_length(entries: list[_Entry], names: dict[str, str]) -> int:
    """How many lines at the top are a title and not cards, mistyped or otherwise."""
    length = 0
    for entry in entries[:MAX_HEADING_LINES]:
        rest_is_a_deck = sum(e.copies for e in entries[length + 1 :] if e.card) == DECK_SIZE
        if entry.card:
            is_title = length == 0 and entry.name == entry.text and rest_is_a_deck
        else:
            is_title = not entry.counted and (rest_is_a_deck or not nearest(entry.name, names))
        if not is_title:
            break
        length += 1
    return length


def _count(entries: list[_Entry], names: dict[str, str]) -> tuple[Counts, list[Problem]]:
    counts: Counter[str] = Counter()
    problems = []
    for line, _, name, card, count, _ in entries:
        if card is None:
            hint = suggestion(name, names)
            problems.append(Problem(f"there is no card named {quote(name)}{hint}", line))
        elif count < 0:
            problems.append(Problem(f"the count of {card.name} is negative ({count})", line))
        elif count:
            counts[card.id] += count
            if (copies := counts[card.id]) > MAX_COPIES:
                cause = f"makes {copies} copies of {card.name}, and a deck may hold {MAX_COPIES}"
                problems.append(Problem(cause, line))
    # Unknown cards count too, so that one typo is one problem.
    return dict(counts), problems + check_size(sum(max(entry.copies, 0) for entry in entries))


def format_deck(counts: Counts, card_set: CardSet) -> str:
    """The list that `parse_deck` reads back as these cards, in the set's order."""
    cards = (card for card in card_set.cards.values() if card.id in counts)
    return "".join(f"{counts[card.id]} {card.name}\n" for card in cards)
