"""Export files: read as people save them, a match at a time, and written whole or not at all."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TextIO, TypeVar

from cardclash_audit.progress import Progress, silent
from cardclash_cards.textfile import STDIN, InputError, display_name, lines_of, opened, read_text
from cardclash_log.export import (
    Chained,
    CutShortError,
    ExportedMatch,
    ExportedTournament,
    UnreadableExportError,
    read_export,
    read_parts,
)
from cardclash_seal.errors import MalformedError
from cardclash_seal.notes import VerifierKey, parse_keys

T = TypeVar("T")

MAX_LINE_CHARS = 4_000_000

_MAX_KEYS_BYTES = 2**20
_GZIP_MARK = b"\x1f\x8b"
_NOT_TEXT = "the file is damaged, or is not a Card Clash export"


def read_matches(path: str, progress: Progress = silent) -> Iterator[ExportedMatch]:
    """Raises InputError, or CutShortError after the last match of a file that lacks lines."""
    return read_with(read_export, path, progress)


def read_with(
    read: Callable[[Iterable[str]], Iterator[T]], path: str, progress: Progress = silent
) -> Iterator[T]:
    name = display_name(path)
    try:
        with opened(path) as file:
            size = os.fstat(file.fileno()).st_size if file.seekable() else 0
            if file.peek(4).startswith(_GZIP_MARK):
                raise InputError(f"{name} is compressed; unpack it, or pipe it in through gunzip")
            with lines_of(file, name, max_chars=MAX_LINE_CHARS, advice=_NOT_TEXT) as lines:
                count = 0
                for part in read(map(_whole, lines)):
                    yield part
                    count += isinstance(part, ExportedMatch)
                    progress(f"{count:,} matches", file.tell() / size if size else None)
    except UnreadableExportError as error:
        raise InputError(f"{name}: {error}") from None


def read_one(path: str, match_id: str | None) -> ExportedMatch:
    """The match with that id, or else the file's only one."""
    if found := _chosen(read_matches(path), path, match_id):
        return found
    raise InputError(f"{display_name(path)} holds no match {match_id or 'at all'}")


def _chosen(
    matches: Iterable[ExportedMatch], path: str, match_id: str | None
) -> ExportedMatch | None:
    found = []
    # Whether that one match is whole is for its verification to say.
    with suppress(CutShortError):
        for match in matches:
            if match_id in (None, match.match_id):
                found.append(match)
            if len(found) > 1:
                several = "that match twice" if match_id else "several matches; choose with --match"
                raise InputError(f"{display_name(path)} holds {several}")
    return found[0] if found else None


def read_match_or_tournament(path: str, either_id: str | None) -> Chained:
    """The one with that id, or else the file's only tournament, or else its only match."""
    tournaments: list[ExportedTournament] = []

    def read(lines: Iterable[str]) -> Iterator[ExportedMatch]:
        for part in read_parts(lines):
            if isinstance(part, ExportedTournament) and either_id in (None, part.tournament_id):
                if tournaments:
                    raise InputError(f"{name} holds several tournaments; choose with --match")
                tournaments.append(part)
            elif isinstance(part, ExportedMatch) and not tournaments:
                yield part

    name = display_name(path)
    found = _chosen(read_with(read, path), path, either_id)
    if not found and not tournaments:
        raise InputError(f"{name} holds no match {either_id or 'at all'}")
    return found or tournaments[0]


def read_keys(path: str) -> list[VerifierKey]:
    name, advice = display_name(path), "`cardclash audit keys` prints the keys"
    try:
        keys = parse_keys(read_text(path, max_bytes=_MAX_KEYS_BYTES))
    except MalformedError as error:
        raise InputError(f"{name}: {error}; {advice}") from None
    if not keys:
        raise InputError(f"{name} holds no key; {advice}")
    return keys


def _whole(line: str) -> str:
    if len(line) == MAX_LINE_CHARS:
        raise UnreadableExportError(
            f"this is not a Card Clash export: a line has over {MAX_LINE_CHARS:,} characters"
        )
    return line


@contextmanager
def writing(path: Path | None) -> Iterator[TextIO]:
    """Standard output, or a file that takes the place of an older one only once it is complete."""
    if path is None or str(path) == STDIN:
        yield sys.stdout
        return
    try:
        with ExitStack() as cleanup:
            is_device = path.exists() and not path.is_file()
            target = path if is_device else path.resolve()
            draft = path if is_device else target.with_name(f".{target.name}.{os.getpid()}")
            with open(draft, "w", encoding="utf-8", newline="\n") as out:
                if not is_device:
                    cleanup.callback(draft.unlink, missing_ok=True)
                yield out
            if not is_device:
                draft.replace(target)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None
