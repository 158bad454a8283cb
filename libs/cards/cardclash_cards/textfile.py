"""Text files as people save them: any usual Unicode encoding, any line ending."""

import codecs
import sys
from pathlib import Path

STDIN = "-"
MIB = 2**20

# UTF-32 comes first because its little-endian mark starts with UTF-16's.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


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
    encoding = encoding_of(data)
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        line = data[: error.start].decode(encoding, "replace").count("\n") + 1
        raise InputError(
            f"{name}, line {line}: not valid {encoding.upper()} text; save the file as UTF-8"
        ) from None
    return plain_lines(text)


def plain_lines(text: str) -> str:
    """The text with no byte order mark, and every line ending in "\\n"."""
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def encoding_of(data: bytes) -> str:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return encoding
    # Without a mark, UTF-16 shows in the zero half of an ASCII first character.
    if data[:1] == b"\0":
        return "utf-16-be"
    return "utf-16-le" if data[1:2] == b"\0" else "utf-8"
