"""A backup on disk: one pg_dump archive for each service, and a manifest that is written last."""

import hashlib
import os
import subprocess
from datetime import datetime
from pathlib import Path
from typing import Literal

from psycopg.conninfo import conninfo_to_dict, make_conninfo
from pydantic import BaseModel, ValidationError

from cardclash_runtime.bus.subjects import SERVICES
from cardclash_runtime.database.schema import Schema
from cardclash_stack.database import connected
from cardclash_stack.errors import StackError
from cardclash_stack.programs import environment_for

MANIFEST = "manifest.json"
_MAX_MANIFEST_BYTES = 65_536


class Dump(BaseModel):
    revision: str
    compatible_with: str | None = None
    sha256: str


class Manifest(BaseModel):
    format: Literal[1] = 1
    # The cut: the backup has all that was committed before it.
    taken_at: datetime
    # How long pairing and settlement were held for it.
    paused_ms: int
    dumps: dict[str, Dump]
    # Of the archive of old logs: those that the dumps refer to, and whether they were copied.
    segments: int = 0
    has_segments: bool = True


def dump_file(folder: Path, service: str) -> Path:
    return folder / f"{service}.dump"


def digest(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def read_backup(folder: Path) -> Manifest:
    """Refuses one that is unfinished, damaged, or from a later version that is not compatible."""
    try:
        with (folder / MANIFEST).open("rb") as stream:
            text = stream.read(_MAX_MANIFEST_BYTES).decode("utf-8-sig", errors="replace")
        manifest = Manifest.model_validate_json(text)
        for service in SERVICES:
            file, dump = dump_file(folder, service), manifest.dumps[service]
            if digest(file) != dump.sha256:
                raise StackError(f"{file} is damaged: its SHA-256 is not the manifest's")
            if not Schema(service, dump.revision, dump.compatible_with).is_compatible:
                raise StackError(
                    f"{file} has revision {dump.revision!a}, from a later version "
                    "that is not compatible with this one"
                )
    except OSError as error:
        cause = f"{error.filename}: {error.strerror}"
        raise StackError(f"{folder} is not a finished backup ({cause})") from None
    except (ValidationError, KeyError):
        raise StackError(f"{folder / MANIFEST} is not a backup's manifest") from None
    return manifest


def run_client(program: Path, url: str, *arguments: str | Path) -> None:
    """Run pg_dump or pg_restore, with the password kept off its command line."""
    options = conninfo_to_dict(url)
    environment = {**environment_for(program), **os.environ}
    # Its libpq may be older than ours, so it is told the server that ours has chosen.
    with connected(url) as connection:
        chosen = connection.info
        options.update(host=chosen.host, hostaddr=chosen.hostaddr, port=chosen.port)
        if chosen.password:
            environment["PGPASSWORD"] = chosen.password
    for name in ("password", "load_balance_hosts"):
        options.pop(name, None)
    result = subprocess.run(
        [program, "--no-password", f"--dbname={make_conninfo('', **options)}", *arguments],
        env=environment,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
    )
    if result.returncode:
        # Later lines may quote a row.
        cause = result.stderr.strip().partition("\n")[0]
        raise StackError(cause or f"{program.name} ended with code {result.returncode}")
