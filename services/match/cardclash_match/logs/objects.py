"""Where segments are kept: a folder, or a bucket of an S3-compatible store."""

import asyncio
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from typing import Protocol

from cardclash_match.settings import S3


class StoreError(Exception):
    """The store cannot be used now. The message has its cause."""


class MissingError(StoreError):
    """The store answers, and lacks the object."""


class Objects(Protocol):
    async def put(self, name: str, data: bytes) -> None:
        """Whole or not at all, and durable once it returns."""

    async def get(self, name: str, span: range | None = None) -> bytes:
        """With fewer bytes than `span`, if the object ends early."""


def open_objects(url: str) -> Objects:
    return Bucket(url) if url.startswith(S3) else Folder(Path(url))


class Folder:
    def __init__(self, path: Path) -> None:
        self._path = path

    async def put(self, name: str, data: bytes) -> None:
        try:
            await asyncio.to_thread(self._write, self._path / name, data)
        except OSError as error:
            raise StoreError(f"{self._path}: {error.strerror}") from None

    async def get(self, name: str, span: range | None = None) -> bytes:
        try:
            return await asyncio.to_thread(self._read, self._path / name, span)
        except OSError as error:
            # A folder that is not there is more likely unmounted than emptied.
            is_missing = isinstance(error, FileNotFoundError) and self._path.is_dir()
            kind = MissingError if is_missing else StoreError
            raise kind(f"{self._path}: {error.strerror}") from None

    def _write(self, file: Path, data: bytes) -> None:
        file.parent.mkdir(parents=True, exist_ok=True)
        draft = file.with_name(f".{secrets.token_hex(8)}.draft")
        try:
            with draft.open("wb") as out:
                out.write(data)
                out.flush()
                os.fsync(out.fileno())
            draft.replace(file)
        finally:
            draft.unlink(missing_ok=True)
        for folder in (file.parent, self._path, self._path.parent):
            descriptor = os.open(folder, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)

    @staticmethod
    def _read(file: Path, span: range | None) -> bytes:
        with file.open("rb") as stream:
            return stream.read() if span is None else os.pread(stream.fileno(), len(span), span[0])


class Bucket:
    """The standard AWS_ variables give its endpoint, region and credentials."""

    def __init__(self, url: str) -> None:
        # Here, so that a service with no bucket does not load it.
        from obstore.store import S3Store

        with _s3_errors():
            retries = {"max_retries": 3, "retry_timeout": timedelta(seconds=30)}
            self._store = S3Store.from_url(url, retry_config=retries)  # type: ignore[arg-type]

    async def put(self, name: str, data: bytes) -> None:
        with _s3_errors():
            await self._store.put_async(name, data, use_multipart=False)

    async def get(self, name: str, span: range | None = None) -> bytes:
        with _s3_errors():
            if span is None:
                return bytes(await (await self._store.get_async(name)).bytes_async())
            return bytes(await self._store.get_range_async(name, start=span.start, end=span.stop))


@contextmanager
def _s3_errors() -> Iterator[None]:
    from obstore.exceptions import BaseError

    try:
        yield
    except (BaseError, OSError, ValueError) as error:
        # What follows is a dump of the library's own structures.
        cause = " ".join(str(error).partition("Debug source")[0].split())
        is_missing = "NoSuchKey" in cause or "InvalidRange" in cause
        raise (MissingError if is_missing else StoreError)(cause) from None
