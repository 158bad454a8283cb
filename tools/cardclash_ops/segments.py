"""The archive's segments in a backup. Each is named by its own hash, and never changes."""

import asyncio
from collections.abc import Iterable
from pathlib import Path

import psycopg

from cardclash_match.logs.objects import Folder, MissingError, Objects, StoreError, open_objects
from cardclash_match.logs.segments import digest_of, name_of
from cardclash_stack.errors import StackError

FOLDER = "archive"


def referred_to(reader: psycopg.Connection) -> list[bytes]:
    if reader.execute("SELECT to_regclass('match.segments')").fetchone() == (None,):
        return []
    return [digest for (digest,) in reader.execute("SELECT digest FROM match.segments")]


def copy_out(digests: Iterable[bytes], archive_url: str | None, backup: Path) -> None:
    advice = "to back up without it, give --without-archive"
    if archive_url is None:
        raise StackError(f"some logs are archived, but CARDCLASH_ARCHIVE_URL is not set; {advice}")
    try:
        asyncio.run(_copy(digests, open_objects(archive_url), Folder(backup / FOLDER)))
    except StoreError as error:
        raise StackError(f"cannot copy the archive: {error}; {advice}") from None


def copy_back(backup: Path, count: int, archive_url: str | None) -> None:
    """It only adds and mends, so it can come before anything is dropped."""
    if archive_url is None:
        raise StackError("the backup has archived logs, but CARDCLASH_ARCHIVE_URL is not set")
    files = (backup / FOLDER).glob(f"??/{'[0-9a-f]' * 64}.gz")
    digests = [bytes.fromhex(file.stem) for file in files]
    if len(digests) < count:
        raise StackError(f"{backup / FOLDER} has only {len(digests):,} of {count:,} segments")
    try:
        asyncio.run(_copy(digests, Folder(backup / FOLDER), open_objects(archive_url)))
    except StoreError as error:
        raise StackError(f"cannot restore the archive, so nothing was restored: {error}") from None


async def _copy(digests: Iterable[bytes], source: Objects, target: Objects) -> None:
    for digest in digests:
        name = name_of(digest)
        try:
            data = await source.get(name)
        except MissingError:
            raise StoreError(f"{name} is missing") from None
        if digest_of(data) != digest:
            raise StoreError(f"{name} is damaged")
        await target.put(name, data)
