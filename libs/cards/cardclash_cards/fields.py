"""Reads one table of a data file, noting every fault instead of stopping at the first."""

import unicodedata
from collections.abc import Iterable
from enum import StrEnum
from typing import TypeVar

from cardclash_cards.problems import fold, quote, suggestion

ChoiceT = TypeVar("ChoiceT", bound=StrEnum)


class Fields:
    """Each getter gives a stand-in for a faulty value, so look at `faults` before using any."""

    def __init__(self, table: dict[str, object], faults: list[str], prefix: str = "") -> None:
        self.faults = faults
        self._prefix = prefix
        self._values: dict[str, object] = {}
        for key, value in table.items():
            name = key.strip().lower()
            if name in self._values:
                faults.append(f"{quote(prefix + name)} is given twice")
            self._values[name] = value

    def fault(self, key: str, cause: str) -> None:
        self.faults.append(f"{self._prefix}{key} {cause}")

    def allow_only(self, keys: Iterable[str]) -> None:
        known = {fold(key): key for key in keys}
        for key in self._values:
            if key not in known.values():
                hint = suggestion(key, known) or f"; it takes {', '.join(known.values())}"
                self.faults.append(f"unknown field {quote(self._prefix + key)}{hint}")

    def get(self, key: str) -> object:
        return self._values.get(key)

    def required(self, key: str) -> object:
        value = self.get(key)
        if value is None:
            self.fault(key, "is missing")
        return value

    def number(self, key: str, least: int, most: int) -> int:
        value = self.required(key)
        if type(value) is int and least <= value <= most:
            return value
        if type(value) is int and value < 0:
            self.fault(key, f"is negative ({quote(value)}); it should be {least} to {most}")
        elif value is not None:
            self.fault(key, f"should be a whole number from {least} to {most}, not {quote(value)}")
        return least

    def text(self, key: str, max_chars: int) -> str:
        value = self.required(key)
        return "" if value is None else self.as_text(key, value, max_chars)

    def as_text(self, key: str, value: object, max_chars: int) -> str:
        if not isinstance(value, str):
            self.fault(key, f"should be text in quotes, not {quote(value)}")
            return ""
        text = unicodedata.normalize("NFC", " ".join(value.split()))
        if not text:
            self.fault(key, "is empty")
        elif len(text) > max_chars:
            self.fault(key, f"has {len(text)} characters, and the limit is {max_chars}")
        elif not text.isprintable():
            self.fault(key, f"has an invisible or control character: {quote(text)}")
        else:
            return text
        return ""

    def choice(self, key: str, choices: type[ChoiceT]) -> ChoiceT | None:
        value = self.required(key)
        known = {fold(choice): choice for choice in choices}
        if isinstance(value, str) and fold(value) in known:
            return known[fold(value)]
        if value is not None:
            near = suggestion(value, known) if isinstance(value, str) else ""
            hint = near or f"; it is one of {', '.join(choices)}"
            self.fault(key, f"{quote(value)} is unknown{hint}")
        return None

    def items(self, key: str, most: int) -> list[object]:
        """A list that may be left out."""
        value = self.get(key)
        if value is None:
            return []
        if not isinstance(value, list):
            self.fault(key, f"should be a list, not {quote(value)}")
            return []
        if len(value) > most:
            self.fault(key, f"has {len(value)} entries, and the limit is {most}")
        return value[:most]
