"""Names that pose as staff, and those on the operator's list, however they are spelt."""

import re
import unicodedata
from collections.abc import Iterable
from pathlib import Path
from typing import TypeAlias

from cardclash_gateway.identity.names import looks_like
from cardclash_runtime.errors import ApiError
from cardclash_runtime.settings import SettingsError, variable

MAX_LIST_BYTES = 1_000_000

_STAFF = (
    *("admin", "auditor", "helpdesk", "official", "operator", "staff", "support", "sysadmin"),
    *("admins", "adminteam", "customerservice", "customersupport", "staffteam", "supportteam"),
    *("*administrator*", "*cardclash*", "*moderator*"),
)
_ALSO_READ_AS = {"4": "4a", "@": "@a", "9": "9g", "€": "€e"}
# Not accents: the vowel signs of South and South-East Asia, and kana's voicing marks.
_SPELLING_MARK = re.compile("[\u0900-\u109f\u1780-\u17ff\u3099\u309a]")
_NOTHING = ""
_WHOLE, _ANYWHERE = "whole", "anywhere"

# By letter. An entry's last node has the key _WHOLE or _ANYWHERE.
_Trie: TypeAlias = dict[str, "_Trie"]


class _Words:
    """An entry matches as whole words of a name. Between stars, it matches anywhere."""

    def __init__(self, entries: Iterable[str]) -> None:
        self._trie: _Trie = {}
        for entry in entries:
            node = self._trie
            # Lists spell words as "a$$" too, which must not be read as "a".
            for letter in filter(
                _read_as, unicodedata.normalize("NFKD", entry.rstrip("!")).casefold()
            ):
                node = node.setdefault(letter, {})
            node[_ANYWHERE if entry.startswith("*") else _WHOLE] = {}

    def are_in(self, name: str) -> bool:
        shapes, breaks = _shapes(name)
        for start in range(len(shapes)):
            nodes = [self._trie]
            for end, shape in enumerate(shapes[start:], start + 1):
                if not (nodes := _after(nodes, shape)):
                    break
                is_whole = start in breaks and end in breaks
                if any(_ANYWHERE in node or (is_whole and _WHOLE in node) for node in nodes):
                    return True
        return False


def _after(nodes: list[_Trie], shape: frozenset[str]) -> list[_Trie]:
    reached = [node[c] for node in nodes for c in shape if len(c) == 1 and c in node]
    if _NOTHING in shape:
        reached += nodes
    return list({id(node): node for node in reached}.values())


def _read_as(character: str) -> frozenset[str]:
    """A sign such as $ may be a letter, or mere punctuation."""
    if unicodedata.category(character)[0] == "M":
        return frozenset(character if _SPELLING_MARK.match(character) else ())
    shape = looks_like(character).union(_ALSO_READ_AS.get(character, ()))
    return shape | {_NOTHING} if shape and unicodedata.category(character)[0] in "PS" else shape


def _shapes(name: str) -> tuple[list[frozenset[str]], set[int]]:
    """What each letter may be read as, and the places at which a word may begin or end."""
    shapes: list[frozenset[str]] = []
    breaks, last = {0}, " "
    text = unicodedata.normalize("NFKD", name).replace("ß", "ss")
    for place, character in enumerate(text):
        if unicodedata.category(character)[0] == "M":
            shapes += filter(None, [_read_as(character)])
            continue
        is_new_word = (
            character.isalpha() != last.isalpha()
            or not character.isalnum()
            or (character.isupper() and (last.islower() or text[place + 1 : place + 2].islower()))
        )
        if is_new_word:
            breaks.add(len(shapes))
        if shape := _read_as(character):
            shapes.append(shape)
        last = character
    return shapes, breaks | {len(shapes)}


class ReservedNames:
    def __init__(self, banned: Iterable[str] = ()) -> None:
        self._staff = _Words(_STAFF)
        self._banned = _Words(banned)

    def check(self, name: str, *, is_staff: bool = False) -> None:
        if self._banned.are_in(name):
            raise ApiError("INVALID_NAME", "that name is not allowed here")
        if not is_staff and self._staff.are_in(name):
            raise ApiError("INVALID_NAME", "that name looks like one of the staff's")

    def allows(self, name: str) -> bool:
        return not (self._banned.are_in(name) or self._staff.are_in(name))


def read_banned(file: Path | None) -> list[str]:
    """One entry to a line."""
    if file is None:
        return []
    where = f"{variable('banned_names_file')}: {file}"
    try:
        if file.stat().st_size > MAX_LIST_BYTES:
            raise SettingsError(f"{where} is larger than {MAX_LIST_BYTES:,} bytes")
        lines = file.read_text("utf-8-sig").splitlines()
    except OSError as error:
        raise SettingsError(f"{where}: {error.strerror}") from None
    except UnicodeError:
        raise SettingsError(f"{where} is not UTF-8; save it as that") from None
    entries = []
    for number, entry in enumerate(map(str.strip, lines), 1):
        if entry and not entry.startswith("#"):
            is_one = re.fullmatch(r"(\*?)[^*,;\t\0]+\1", entry) and any(map(str.isalnum, entry))
            if not is_one:
                raise SettingsError(f"{where}, line {number}: expected one name, or one *part*")
            entries.append(entry)
    return entries
