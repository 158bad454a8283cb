"""The few files that a user asks the SDK to write."""

import os
import uuid
from contextlib import suppress
from pathlib import Path

from cardclash.errors import FileError


def write_whole(path: Path, text: str) -> None:
    """It takes an older file's place only once it is complete."""
    target = path.resolve()
    if target.exists() and not target.is_file():
        raise FileError("FILE", f"cannot write {path}: it is not a plain file")
    draft = target.with_name(f".{uuid.uuid4().hex}.part")
    try:
        with draft.open("wb") as out:
            out.write(text.encode())
            out.flush()
            os.fsync(out.fileno())
        draft.replace(target)
    except OSError as error:
        with suppress(OSError):
            draft.unlink()
        raise FileError("FILE", f"cannot write {path}: {error.strerror}") from None
