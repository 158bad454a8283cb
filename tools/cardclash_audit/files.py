"""Export files: read as people save them, a match at a time, and written whole or not at all."""

import io
import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TextIO

from cardclash_audit.progress import Progress, silent
from cardclash_cards.textfile import STDIN, InputError, display_name, encoding_of
from cardclash_log.export import CutShortError, ExportedMatch, UnreadableExportError, read_export

MAX_LINE_CHARS = 4_000_000

_GZIP_MARK = b"\x1f\x8b"


def read_matches(path: str, progress: Progress = silent) -> Iterator[ExportedMatch]:
    """Raises InputError, or CutShortError after the last match of a file that lacks lines."""
    name = display_name(path)
    try:
        with open(
            sys.stdin.fileno() if path == STDIN else path, "rb", closefd=path != STDIN
        ) as file:
            size = os.fstat(file.fileno()).st_size if file.seekable() else 0
            if file.peek(4).startswith(_GZIP_MARK):
                raise InputError(f"{name} is compressed; unpack it, or pipe it in through gunzip")
            text = io.TextIOWrapper(file, encoding_of(file.peek(4)), errors="replace")
            for count, match in enumerate(read_export(_lines(text)), 1):
                yield match
                progress(f"{count:,} matches", file.tell() / size if size else None)
    except OSError as error:
        raise InputError(f"cannot read {name}: {error.strerror}") from None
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


def _lines(text: TextIO) -> Iterator[str]:
    while line := text.readline(MAX_LINE_CHARS):
        if len(line) == MAX_LINE_CHARS:
            raise UnreadableExportError(
                f"this is not a Card Clash export: a line has over {MAX_LINE_CHARS:,} characters"
            )
        yield line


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
