"""Export files: read as people save them, a match at a time, and written whole or not at all."""

import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TextIO

from cardclash_audit.progress import Progress, silent
from cardclash_cards.textfile import STDIN, InputError, display_name, lines_of, opened
from cardclash_log.export import CutShortError, ExportedMatch, UnreadableExportError, read_export

MAX_LINE_CHARS = 4_000_000

_GZIP_MARK = b"\x1f\x8b"
_NOT_TEXT = "the file is damaged, or is not a Card Clash export"


def read_matches(path: str, progress: Progress = silent) -> Iterator[ExportedMatch]:
    """Raises InputError, or CutShortError after the last match of a file that lacks lines."""
    name = display_name(path)
    try:
        with opened(path) as file:
            size = os.fstat(file.fileno()).st_size if file.seekable() else 0
            if file.peek(4).startswith(_GZIP_MARK):
                raise InputError(f"{name} is compressed; unpack it, or pipe it in through gunzip")
            with lines_of(file, name, max_chars=MAX_LINE_CHARS, advice=_NOT_TEXT) as lines:
                for count, match in enumerate(read_export(map(_whole, lines)), 1):
                    yield match
                    progress(f"{count:,} matches", file.tell() / size if size else None)
    except UnreadableExportError as error:
        raise InputError(f"{name}: {error}") from None


def read_one(path: str, match_id: str | None) -> ExportedMatch:
    """The match with that id, or else the file's only one."""
    found = []
    # Whether that one match is whole is for its verification to say.
    with suppress(CutShortError):
        for match in read_matches(path):
            if match_id in (None, match.match_id):
                found.append(match)
            if len(found) > 1:
                several = "that match twice" if match_id else "several matches; choose with --match"
                raise InputError(f"{display_name(path)} holds {several}")
    if not found:
        raise InputError(f"{display_name(path)} holds no match {match_id or 'at all'}")
    return found[0]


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
