"""Text files as people save them: any usual Unicode encoding, any line ending."""

import json
import sys
from pathlib import Path

STDIN = "-"
MIB = 2**20


class InputError(Exception):
    """Input that cannot be used. The message is for the person who wrote it."""


def display_name(path: str | Path) -> str:
    return "standard input" if path == STDIN else str(path)


def read_text(path: str | Path, *, max_bytes: int) -> str:
    """The text of a file, or of standard input for "-", with every line ending in "\\n"."""
    name = display_name(path)
    try:
        if path == STDIN:
            data = sys.stdin.buffer.read(max_bytes + 1)
        else:
            with open(path, "rb") as file:
                data = file.read(max_bytes + 1)
    except OSError as error:
        raise InputError(f"cannot read {name}: {error.strerror}") from None
    if len(data) > max_bytes:
        raise InputError(f"{name} is larger than the limit of {max_bytes / MIB:g} MiB")
    try:
        return plain_lines(data.decode(encoding_of(data)))
    except UnicodeDecodeError as error:
        line = plain_lines(error.object[: error.start].decode(error.encoding)).count("\n") + 1
        raise InputError(
            f"{name}, line {line}: not valid {error.encoding.upper()} text; "
            'save the file as UTF-8 (in Excel, as "CSV UTF-8")'
        ) from None


def plain_lines(text: str) -> str:
    """The text with no byte order mark, and every line ending in "\\n"."""
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def encoding_of(data: bytes) -> str:
    """UTF-8, UTF-16 or UTF-32, with or without a byte order mark, from the first four bytes."""
    # Never a code page. A deck list has too few accents to tell one from another, so detectors
    # that guess turn "Piñata" into "Pi±ata" without a word.
    return json.detect_encoding(data)
