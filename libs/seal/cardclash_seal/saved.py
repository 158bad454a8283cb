"""The file in which a player keeps a match's receipt and log."""

import json
from dataclasses import dataclass
from typing import Any, Self

from cardclash_seal.encoding import from_base64, to_base64
from cardclash_seal.errors import MalformedError

FORMAT = "cardclash-receipt"
VERSION = 1
MAX_SAVED_CHARS = 8 << 20


@dataclass(frozen=True, slots=True)
class SavedMatch:
    match_id: str
    receipt: str  # empty if the server ran unsealed
    keys: tuple[str, ...]
    # One that the player held, and that the receipt's does not extend. Usually empty.
    earlier_checkpoint: str
    events: tuple[bytes, ...]

    def __str__(self) -> str:
        fields = {
            "format": FORMAT,
            "version": VERSION,
            "match_id": self.match_id,
            "receipt": self.receipt,
            "keys": self.keys,
            "earlier_checkpoint": self.earlier_checkpoint,
            "events": [to_base64(event) for event in self.events],
        }
        return json.dumps(fields, indent=1) + "\n"

    @classmethod
    def parse(cls, text: str) -> Self:
        """None of it has been checked."""
        if len(text) > MAX_SAVED_CHARS:
            raise MalformedError(f"a saved receipt has at most {MAX_SAVED_CHARS:,} characters")
        try:
            fields = json.loads(text)
        except (ValueError, RecursionError):
            raise MalformedError("it is not a saved receipt, or is cut short or damaged") from None
        if not isinstance(fields, dict) or fields.get("format") != FORMAT:
            raise MalformedError("it is not a saved receipt")
        if (version := fields.get("version")) != VERSION:
            raise MalformedError(f"it has version {version!a:.20}; this program reads {VERSION}")
        return cls(
            _text(fields, "match_id"),
            _text(fields, "receipt"),
            _texts(fields, "keys"),
            _text(fields, "earlier_checkpoint"),
            tuple(from_base64(event, "an event") for event in _texts(fields, "events")),
        )


def _text(fields: dict[str, Any], name: str) -> str:
    if not isinstance(value := fields.get(name), str):
        raise MalformedError(f'"{name}" must be text')
    return value


def _texts(fields: dict[str, Any], name: str) -> tuple[str, ...]:
    values = fields.get(name)
    if not isinstance(values, list) or not all(isinstance(value, str) for value in values):
        raise MalformedError(f'"{name}" must be a list of texts')
    return tuple(values)
