"""Backs up the four services as of one cut, whether they share a database or not.

A pot opens before its match starts, and settles after it ends. So no order of snapshots is enough:
taken early, the wallet's could lack a live match's pot, and taken late, it could have paid for an
ending that the match service's lacks. The same goes for a pairing. Two table locks therefore hold
pairing and the ledger still for the moment that it takes to open four snapshots. Matches go on, the
dumps run unlocked, and a backup that dies cannot leave anything paused.
"""

import shutil
import time
from collections.abc import Mapping
from contextlib import ExitStack
from datetime import UTC, datetime
from pathlib import Path

import psycopg

from cardclash_ops import segments
from cardclash_ops.archive import MANIFEST, Dump, Manifest, digest, dump_file, run_client
from cardclash_stack.database import connected, require_sessions, usable_schema
from cardclash_stack.directory import sync_folder, write_private
from cardclash_stack.errors import StackError

# Whatever moves coins or opens an account first locks a row of wallet.accounts.
_LOCKS = {
    "matchmaker": "LOCK matchmaker.pairings IN SHARE MODE",
    "wallet": "LOCK wallet.accounts IN EXCLUSIVE MODE",
}
_BOUNDED = "SET LOCAL lock_timeout = '1500ms'; SET LOCAL idle_in_transaction_session_timeout = '5s'"
_ATTEMPTS = 5


def back_up(
    urls: Mapping[str, str],
    folder: Path,
    pg_dump: Path,
    archive_url: str | None = None,
    *,
    with_archive: bool = True,
) -> Manifest:
    """`urls` has each service's database, as its administrator. `folder` must be new or empty."""
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if any(folder.iterdir()):
            raise StackError(f"{folder} is not empty; name a new folder")
        try:
            return _write(urls, folder, pg_dump, archive_url, with_archive)
        except BaseException:
            for service in urls:
                dump_file(folder, service).unlink(missing_ok=True)
            shutil.rmtree(folder / segments.FOLDER, ignore_errors=True)
            raise
    except OSError as error:
        raise StackError(f"cannot write {folder}: {error.strerror}") from None


def _write(
    urls: Mapping[str, str],
    folder: Path,
    pg_dump: Path,
    archive_url: str | None,
    with_archive: bool,
) -> Manifest:
    require_sessions(urls.values())
    with ExitStack() as open_connections:
        readers = {s: open_connections.enter_context(connected(url)) for s, url in urls.items()}
        lockers = {s: open_connections.enter_context(connected(urls[s])) for s in _LOCKS}
        revisions = {service: _revision(reader, service) for service, reader in readers.items()}
        snapshots, paused_s = _cut(readers, lockers)
        taken_at = datetime.now(UTC)
        digests = segments.referred_to(readers["match"])
        dumps = {}
        for service, url in urls.items():
            file = dump_file(folder, service).absolute()
            file.touch(mode=0o600)
            options = [f"--schema={service}", f"--snapshot={snapshots[service]}", f"--file={file}"]
            run_client(pg_dump, url, "--format=custom", *options)
            if _revision(readers[service], service) != revisions[service]:
                raise StackError(f"{service} was migrated during the backup; take it again")
            readers[service].execute("COMMIT")
            revision, compatible_with = revisions[service]
            dumps[service] = Dump(
                revision=revision, compatible_with=compatible_with, sha256=digest(file)
            )
    if digests and with_archive:
        segments.copy_out(digests, archive_url, folder)
    manifest = Manifest(
        taken_at=taken_at,
        paused_ms=round(1000 * paused_s),
        dumps=dumps,
        segments=len(digests),
        has_segments=with_archive,
    )
    write_private(folder / MANIFEST, manifest.model_dump_json(indent=2) + "\n")
    sync_folder(folder)
    return manifest


def _revision(connection: psycopg.Connection, service: str) -> tuple[str, str | None]:
    """The schema's, and the oldest that is compatible with it."""
    # On a schema that is not compatible, the two locks might not make one cut.
    found = usable_schema(connection, service)
    if found.revision is None:
        raise StackError(f"the database given for {service} has no {service} schema")
    return found.revision, found.compatible_with


def _cut(
    readers: Mapping[str, psycopg.Connection], lockers: Mapping[str, psycopg.Connection]
) -> tuple[dict[str, str], float]:
    """Each service's snapshot, and how long the pause was."""
    for _ in range(_ATTEMPTS):
        started_s = time.monotonic()
        try:
            # A lock that was lost midway shows at its commit, which fails the backup.
            with ExitStack() as locks:
                for service, locker in lockers.items():
                    locks.enter_context(locker.transaction())
                    locker.execute(f"{_BOUNDED}; {_LOCKS[service]}")
                # The gateway's first, so that no webhook's cursor is ahead of its log.
                in_order = sorted(readers, key=lambda service: service != "gateway")
                snapshots = {service: _snapshot(readers[service]) for service in in_order}
            return snapshots, time.monotonic() - started_s
        except (psycopg.errors.LockNotAvailable, psycopg.errors.DeadlockDetected):
            time.sleep(1)
    raise StackError("cannot pause pairing and settlement: a long transaction is in the way")


def _snapshot(reader: psycopg.Connection) -> str:
    reader.execute(
        "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY;"
        "SET LOCAL idle_in_transaction_session_timeout = 0"
    )
    [(name,)] = reader.execute("SELECT pg_export_snapshot()").fetchall()
    return str(name)
