"""What a witness keeps on disk. Each file is replaced in one step, under the folder's lock."""

import fcntl
import json
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from cardclash_cards.textfile import InputError, read_text
from cardclash_seal.checkpoints import Checkpoint, Log
from cardclash_seal.errors import SealError
from cardclash_seal.notes import Note, VerifierKey, parse_keys
from cardclash_stack.directory import sync_folder, write_private

MAX_SIGHTINGS = 1000
LOCK_WAIT_S = 120
_MAX_FILE_BYTES = 200_000_000


class BusyError(Exception):
    """Another run has held the folder for too long."""


class Sighting(BaseModel):
    note: str
    at_ms: int  # when it was first seen

    @property
    def checkpoint(self) -> Checkpoint:
        return Checkpoint.parse(Note.parse(self.note).text)


class Kept(BaseModel):
    format: Literal[1] = 1
    keys: list[str]
    earlier_origins: dict[str, int]  # the size at which a restore left each
    # Oldest first, each extended by the next. The older ones vouch for what a restore brings back.
    sightings: list[Sighting]

    @property
    def latest(self) -> Sighting:
        return self.sightings[-1]

    @property
    def trusted(self) -> list[VerifierKey]:
        return parse_keys("\n".join(self.keys))

    @property
    def ends(self) -> dict[str, int]:
        return self.earlier_origins | {self.latest.checkpoint.origin: self.latest.checkpoint.size}

    def with_latest(self, sighting: Sighting, keys: list[str]) -> "Kept":
        sightings = list(self.sightings)
        if sightings and self.latest.checkpoint == sighting.checkpoint:
            sighting = Sighting(note=sighting.note, at_ms=sightings.pop().at_ms)
        sightings.append(sighting)
        if len(sightings) > MAX_SIGHTINGS:
            del sightings[_least_missed([one.at_ms for one in sightings])]
        return Kept(keys=keys, earlier_origins=self.earlier_origins, sightings=sightings)


def _least_missed(times_ms: list[int]) -> int:
    """The one that leaves the smallest gap for its age. Never the first or the last."""
    return min(
        range(1, len(times_ms) - 1),
        key=lambda n: (times_ms[n + 1] - times_ms[n - 1]) / max(1, times_ms[-1] - times_ms[n]),
    )


@dataclass(frozen=True)
class Folder:
    path: Path

    def read(self, log: Log) -> Kept | None:
        file, copy = self.path / f"{log}.json", self.path / f"{log}.checkpoint"
        if not file.exists():
            if copy.exists():
                raise InputError(f"{copy} has no {file.name} beside it; put that back")
            return None
        try:
            kept = Kept.model_validate_json(read_text(file, max_bytes=_MAX_FILE_BYTES))
            if [one.checkpoint for one in kept.sightings]:
                Note.parse(kept.latest.note).verify(kept.trusted)
                return kept
        except (ValidationError, SealError):
            pass
        raise InputError(f"{file} is damaged; put back a copy of it, or start a new folder")

    def write(self, log: Log, kept: Kept) -> None:
        _write(self.path / f"{log}.json", kept.model_dump_json(indent=1) + "\n")
        _write(self.path / f"{log}.checkpoint", kept.latest.note)

    def keep_evidence(self, log: Log, kept: Kept, kind: str, case: Mapping[str, object]) -> str:
        """Only the first of its kind against one checkpoint, or cron would fill the disk."""
        against = sha256(kept.latest.checkpoint.text.encode()).hexdigest()[:12]
        file = self.path / "evidence" / f"{log}-{kind}-{against}.json"
        if not file.exists():
            file.parent.mkdir(exist_ok=True)
            _write(file, json.dumps({**case, "kept": kept.model_dump()}, indent=1) + "\n")
        return str(file)


@contextmanager
def locked(path: Path) -> Iterator[Folder]:
    """Hold it from before the server is asked, or an older answer could replace a newer one."""
    try:
        path.mkdir(parents=True, exist_ok=True)
        with open(path / "lock", "a") as lock:
            give_up_s = time.monotonic() + LOCK_WAIT_S
            while not _try_lock(lock.fileno()):
                if time.monotonic() > give_up_s:
                    raise BusyError(f"another run has held {path} for {LOCK_WAIT_S} s")
                time.sleep(0.05)
            yield Folder(path)
    except OSError as error:
        cause = "it is a file" if path.is_file() else error.strerror
        raise InputError(f"cannot write to {path}: {cause}") from None


def _try_lock(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _write(file: Path, text: str) -> None:
    write_private(file, text)
    sync_folder(file.parent)
