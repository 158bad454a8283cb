"""What a client remembers of a server's sealed log."""

import json
from pathlib import Path
from typing import NamedTuple

from cardclash._internal.files import write_whole
from cardclash.errors import FileError
from cardclash.seals import Seals
from cardclash_seal.checkpoints import Checkpoint, Log
from cardclash_seal.errors import SealError
from cardclash_seal.notes import Note, VerifierKey, parse_keys

_FORMAT = "cardclash-seen"
_MAX_FILE_BYTES = 2_000_000


class Pin(NamedTuple):
    keys: tuple[VerifierKey, ...] = ()
    note: str = ""  # the largest checkpoint so far, as it was signed

    @property
    def checkpoint(self) -> Checkpoint | None:
        return Checkpoint.parse(Note.parse(self.note).text) if self.note else None


def keys_of_matches(text: str) -> tuple[VerifierKey, ...]:
    return tuple(key for key in parse_keys(text) if key.name == Log.MATCHES.key_name)


class Pins:
    """A file is read afresh each time, so that several clients can share it."""

    def __init__(self, options: Seals) -> None:
        self.given = () if options.keys is None else _given(options)
        self._path = None if options.file is None else Path(options.file).absolute()
        self._pin = Pin()
        # A wrong path shows now, and not after the first match.
        if self._path and not self._path.exists():
            self.save(self._pin)
        self.load()

    def load(self) -> Pin:
        pin = _read(self._path) if self._path else self._pin
        return pin._replace(keys=self.given or pin.keys)

    def save(self, pin: Pin) -> None:
        self._pin = pin
        if self._path:
            fields = {"format": _FORMAT, "keys": list(map(str, pin.keys)), "checkpoint": pin.note}
            write_whole(self._path, json.dumps(fields, indent=1) + "\n")


def _given(options: Seals) -> tuple[VerifierKey, ...]:
    text = options.keys if isinstance(options.keys, str) else "\n".join(options.keys or ())
    try:
        keys = keys_of_matches(text)
    except SealError as error:
        raise ValueError(f"Seals.keys: {error}") from None
    if not keys:
        raise ValueError(f"Seals.keys has no key named {Log.MATCHES.key_name}")
    return keys


def _read(path: Path) -> Pin:
    """Starting afresh would hide a rewritten history, so a damaged file is an error."""
    try:
        with path.open("rb") as file:
            data = file.read(_MAX_FILE_BYTES)
        match json.loads(data) if data else None:
            case None if not data:
                return Pin()
            case {"format": name, "keys": list(keys), "checkpoint": str(note)} if name == _FORMAT:
                pin = Pin(keys_of_matches("\n".join(keys)), note)
                _ = pin.checkpoint
                return pin
    except OSError as error:
        raise FileError("FILE", f"cannot read {path}: {error.strerror}") from None
    except (ValueError, TypeError, RecursionError, SealError):
        pass
    raise FileError("FILE", f"{path} is damaged, or is not a file that Seals(file=) has made")
