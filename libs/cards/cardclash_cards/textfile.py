"""Text files as people save them: any usual encoding, any line ending."""

import io
import json
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import cast

STDIN = "-"
MIB = 2**20

SAVE_AS_UTF_8 = 'save the file as UTF-8 (in Excel, as "CSV UTF-8")'

# Left to choose among all code pages, a detector reads a short "Piñata" as "Pi±ata".
_CANDIDATES = (
    "cp1252",
    "utf-8",
    "utf-8-sig",
    "utf-16",
    "utf-16-le",
    "utf-16-be",
    "utf-32",
    "utf-32-le",
    "utf-32-be",
)


class InputError(Exception):
    """Input that cannot be used. The message is for the person who wrote it."""


def display_name(path: str | Path) -> str:
    return "standard input" if path == STDIN else str(path)


def encoding_of(data: bytes) -> str:
    """UTF-8, UTF-16 or UTF-32, with or without a byte order mark, from the first four bytes."""
    return json.detect_encoding(data)


def encoding_or_windows_1252(data: bytes) -> str:
    """Only for text in which a wrong accent does no harm: other code pages pass for this one."""
    import chardet

    found = chardet.detect(data, max_bytes=len(data) + 1, include_encodings=_CANDIDATES)
    return found["encoding"] or "utf-8"


@contextmanager
def opened(path: str | Path) -> Iterator[io.BufferedReader]:
    """A file, or standard input for "-". Raises InputError if it cannot be opened or read."""
    try:
        if path == STDIN:
            stdin: io.BufferedReader = io.BufferedReader(cast(io.RawIOBase, sys.stdin.buffer))
            try:
                yield stdin
            finally:
                stdin.detach()
        else:
            with open(path, "rb") as file:
                yield file
    except OSError as error:
        raise InputError(f"cannot read {display_name(path)}: {error.strerror}") from None


def read_text(
    path: str | Path, *, max_bytes: int, encoding: Callable[[bytes], str] = encoding_of
) -> str:
    """The text of a file, or of standard input for "-", with every line ending in "\\n"."""
    name = display_name(path)
    with opened(path) as file:
        data = file.read(max_bytes + 1)
    if len(data) > max_bytes:
        raise too_large(name, max_bytes)
    try:
        return plain_lines(data.decode(encoding(data)))
    except UnicodeDecodeError as error:
        raise _undecodable(name, 0, error, SAVE_AS_UTF_8) from None


@contextmanager
def lines_of(
    file: io.BufferedReader, name: str, *, max_chars: int, advice: str = SAVE_AS_UTF_8
) -> Iterator[Iterator[str]]:
    """For a file too large to hold. A line that is longer than `max_chars` comes in pieces."""
    text = io.TextIOWrapper(file, encoding_of(file.peek(4)))

    def lines() -> Iterator[str]:
        lines_read = 0
        try:
            while line := text.readline(max_chars):
                lines_read += line.endswith("\n")
                yield line
        except UnicodeDecodeError as error:
            raise _undecodable(name, lines_read, error, advice) from None

    try:
        yield lines()
    finally:
        text.detach()


def too_large(name: str, max_bytes: int) -> InputError:
    return InputError(f"{name} is larger than the limit of {max_bytes / MIB:g} MiB")


def plain_lines(text: str) -> str:
    """The text with no byte order mark, and every line ending in "\\n"."""
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def _undecodable(name: str, lines_read: int, error: UnicodeDecodeError, advice: str) -> InputError:
    before = plain_lines(error.object[: error.start].decode(error.encoding))
    line = lines_read + before.count("\n") + 1
    return InputError(f"{name}, line {line}: not valid {error.encoding.upper()} text; {advice}")
