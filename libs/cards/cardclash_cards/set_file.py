"""The card set file: TOML with the cards, the starter decks and the house's decks."""

import re
import tomllib
from collections.abc import Iterator
from functools import cache
from importlib import resources
from pathlib import Path

from cardclash_cards.card_data import MAX_NAME_CHARS, read_card
from cardclash_cards.card_set import CardSet, PublishedDeck
from cardclash_cards.deck_list import COMMENT, parse_deck
from cardclash_cards.fields import Fields
from cardclash_cards.problems import MAX_PROBLEMS, Invalid, Problem, fold, quote, suggestion
from cardclash_cards.textfile import MIB, plain_lines, read_text
from cardclash_engine.clash_cardz.cards import Card

MAX_SET_BYTES = MIB
MAX_CARDS = 2000
MAX_PUBLISHED_DECKS = 50
MAX_PLAN_CHARS = 200
MAX_VERSION = 2**31 - 1
MAX_KEY_PARTS = 4

_ID = re.compile(r"[a-z0-9][a-z0-9_-]*")
_STRING_OR_COMMENT = re.compile(
    r'"""(?:\\.|[^\\"]|"(?!""))*+"{0,5}|"(?:\\.|[^\\"\n])*+"?'
    r"|'''.*?(?:'{3,5}|\Z)|'[^'\n]*+'?|#[^\n]*",
    re.DOTALL,
)
_LONG_KEY = re.compile(rf"(?:\.[\w \t-]++){{{MAX_KEY_PARTS}}}")
# What word processors and web pages put in place of a space.
_ODD_SPACES = str.maketrans(dict.fromkeys("\u00a0\u2007\u2009\u202f\u3000", " "))


def shipped_text() -> str:
    return resources.files(__package__).joinpath("cards.toml").read_text("utf-8")


@cache
def shipped_set() -> CardSet:
    return parse_card_set(shipped_text())


def load_card_set(path: str | Path | None) -> CardSet:
    """The set in a file, or the shipped one. Raises InputError if unreadable, or Invalid."""
    if path is None:
        return shipped_set()
    return parse_card_set(read_text(path, max_bytes=MAX_SET_BYTES))


def parse_card_set(text: str) -> CardSet:
    """A sound card set, or Invalid with everything that is wrong."""
    if len(text) > MAX_SET_BYTES:
        raise Invalid([Problem(f"the file is larger than the limit of {MAX_SET_BYTES // MIB} MiB")])
    return _Reader(plain_lines(text).translate(_ODD_SPACES)).card_set()


def _parse_toml(text: str) -> dict[str, object]:
    # tomllib's time and memory grow with the square of a dotted key's length.
    bare = _STRING_OR_COMMENT.sub(lambda found: "_" + "\n" * found[0].count("\n"), text)
    if key := _LONG_KEY.search(bare):
        line = bare.count("\n", 0, key.start()) + 1
        raise Invalid([Problem(f"a key has more than the limit of {MAX_KEY_PARTS} parts", line)])
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise Invalid([Problem(f"not valid TOML: {error}")]) from None
    except (RecursionError, ValueError):
        raise Invalid([Problem("the TOML is nested too deeply or has too long a number")]) from None


class _Place:
    """One table of the file, and its faults."""

    def __init__(self, table: dict[str, object], line: int | None, noun: str, number: int) -> None:
        self.table = table
        self.line = line
        self.faults: list[str] = []
        fields = Fields(table, [])
        name = fields.text("id", MAX_NAME_CHARS) or fields.text("name", MAX_NAME_CHARS)
        self.subject = f"{noun} {quote(name) if name else number}"

    def __str__(self) -> str:
        return f"{self.subject} on line {self.line}" if self.line else self.subject


class _Reader:
    def __init__(self, text: str) -> None:
        self._lines = text.split("\n")
        self._top = Fields(_parse_toml(text), [])
        self._places: list[_Place] = []
        self._deck_problems: list[Problem] = []

    def card_set(self) -> CardSet:
        self._top.allow_only(("version", "cards", "starter_decks", "house_decks"))
        bare = CardSet(self._top.number("version", 1, MAX_VERSION), self._cards())
        starters = tuple(self._decks("starter_decks", "starter deck", bare))
        house = tuple(self._decks("house_decks", "house deck", bare))
        problems = [
            *map(Problem, self._top.faults),
            *(Problem(cause, at.line, at.subject) for at in self._places for cause in at.faults),
            *self._deck_problems,
        ]
        if problems:
            raise Invalid(sorted(problems, key=lambda problem: problem.line or 0))
        return CardSet(bare.version, bare.cards, starters, house)

    def _tables(self, key: str, noun: str, most: int) -> list[_Place]:
        if self._top.get(key) in (None, []):
            self._top.fault(f"[[{key}]]", f"is missing: a set needs at least one {noun}")
        tables = self._top.items(key, most)
        # tomllib keeps no positions, so the tables are matched with their headers by order.
        header = re.compile(rf"\s*\[\[\s*{key}\s*\]\]", re.IGNORECASE)
        lines = [n for n, line in enumerate(self._lines, 1) if header.match(line)]
        places = []
        for i, table in enumerate(tables):
            if isinstance(table, dict):
                places.append(_Place(table, lines[i] if i < len(lines) else None, noun, i + 1))
            else:
                self._top.fault(f"{noun} {i + 1}", f"should be a table, not {quote(table)}")
        self._places += places
        return places

    def _cards(self) -> dict[str, Card]:
        places = self._tables("cards", "card", MAX_CARDS)
        cards = [read_card(place.table, place.faults) for place in places]
        taken: dict[str, _Place] = {}
        # The engine compares names exactly, so each is spelt here as it was first given.
        spellings: dict[str, str] = {}
        for place, card in zip(places, cards, strict=True):
            _claim(card.id, card.name, place, taken)
            spellings.setdefault(fold(card.name), card.name)
        for group in (group for card in cards for group in card.groups):
            spellings.setdefault(fold(group), group)
        by_id: dict[str, Card] = {}
        for place, card in zip(places, cards, strict=True):
            card = self._respelt(card, spellings, place)
            # A card with a taken id stays known by its name, or each deck would report it again.
            usable = card.id and card.id not in by_id
            card = card if usable else card._replace(id=card.name)
            by_id[card.id] = card
        return by_id

    def _respelt(self, card: Card, spellings: dict[str, str], place: _Place) -> Card:
        effect = card.effect
        if effect and (wanted := effect.condition):
            if fold(wanted) not in spellings:
                place.faults.append(
                    f"nothing can meet its condition: no card has the name or group {quote(wanted)}"
                    + (suggestion(wanted, spellings) if self._has_room() else "")
                )
            effect = effect._replace(condition=spellings.get(fold(wanted)))
        groups = tuple(dict.fromkeys(spellings[fold(group)] for group in card.groups))
        return card._replace(id=card.id.lower(), groups=groups, effect=effect)

    def _has_room(self) -> bool:
        """Whether another problem would be shown, and so is worth the search for a suggestion."""
        faults = sum(len(place.faults) for place in self._places)
        return faults + len(self._deck_problems) < MAX_PROBLEMS

    def _decks(self, key: str, noun: str, card_set: CardSet) -> Iterator[PublishedDeck]:
        taken: dict[str, _Place] = {}
        for place in self._tables(key, noun, MAX_PUBLISHED_DECKS):
            fields = Fields(place.table, place.faults)
            fields.allow_only(("id", "name", "plan", "cards"))
            deck_id, name = fields.text("id", MAX_NAME_CHARS), fields.text("name", MAX_NAME_CHARS)
            _claim(deck_id, name, place, taken)
            plan = fields.text("plan", MAX_PLAN_CHARS) if fields.get("plan") else ""
            text = fields.required("cards")
            if isinstance(text, str) and self._has_room():
                try:
                    counts = parse_deck(text, card_set).counts
                    yield PublishedDeck(deck_id.lower(), name, plan, counts)
                except Invalid as invalid:
                    self._deck_problems += (self._in_file(p, text, place) for p in invalid.problems)
            elif not isinstance(text, str | None):
                fields.fault("cards", 'should be a deck list between """ and """')

    def _in_file(self, problem: Problem, deck_text: str, place: _Place) -> Problem:
        """A problem in a deck list, with the line that it has in the whole file."""
        line = place.line
        if line and problem.line:
            listed = plain_lines(deck_text).split("\n")[: problem.line]
            for start in range(line, min(line + 10, len(self._lines))):
                if self._lines[start : start + len(listed)] == listed:
                    line = start + problem.line
                    break
        return Problem(problem.cause, line, place.subject)


def _claim(new_id: str, name: str, place: _Place, taken: dict[str, _Place]) -> None:
    """Check that a player who types this id or name can mean nothing else."""
    if new_id and not _ID.fullmatch(new_id.lower()):
        place.faults.append("id may hold only the letters a to z, digits, - and _")
    if name and (COMMENT.search(name) or not fold(name)):
        place.faults.append("name needs a letter or digit, and no # or //, which start a comment")
    for field, value in (("id", new_id), ("name", name)):
        if fold(value) and (first := taken.setdefault(fold(value), place)) is not place:
            place.faults.append(f"duplicate {field}: {quote(value)} is taken by {first}")
