"""The data directory: its layout, its lock and its generated secrets."""

import fcntl
import os
import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import psutil

from cardclash_stack.errors import StackError

HANDOVER_TIMEOUT_S = 10.0
# The secret with which commands on this machine act as an operator.
ADMIN_KEY = "admin-key"


@dataclass(frozen=True)
class DataDirectory:
    path: Path

    @property
    def status_file(self) -> Path:
        return self.path / "status.json"

    @property
    def logs(self) -> Path:
        return self.path / "logs"

    @property
    def holds(self) -> Path:
        """A file in here that is named after a child keeps it from being restarted."""
        return self.path / "holds"

    def secret(self, name: str) -> str:
        """The secret of this name, generated on first use."""
        file = self.path / "secrets" / name
        if not file.exists() or not file.read_text().strip():
            write_private(file, secrets.token_hex(32))
        return file.read_text().strip()

    @contextmanager
    def locked(self) -> Iterator[int]:
        """Create the directory and hold it. A child that inherits the descriptor holds it too."""
        try:
            self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
            for folder in (self.logs, self.holds, self.path / "secrets"):
                folder.mkdir(mode=0o700, exist_ok=True)
            lock = os.open(self.path / "lock", os.O_RDWR | os.O_CREAT, 0o600)
        except OSError as error:
            cause = "it is a file" if self.path.is_file() else error.strerror
            raise StackError(
                f"cannot use {self.path} as the data directory: {cause}; set CARDCLASH_DATA_DIR"
            ) from None
        try:
            self._acquire(lock)
            self.status_file.unlink(missing_ok=True)
            for hold in self.holds.iterdir():
                hold.unlink()
            yield lock
        finally:
            os.close(lock)

    def is_locked(self) -> bool:
        """False after a reboot, when the pid in a leftover status may belong to anything."""
        with open(self.path / "lock") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                return True
        return False

    def _acquire(self, lock: int) -> None:
        # After kill -9 of the holder, its reaper keeps the lock until the children are gone.
        deadline = time.monotonic() + HANDOVER_TIMEOUT_S
        while True:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            except BlockingIOError:
                holder = os.pread(lock, 16, 0).decode().strip()
                if (holder.isdigit() and is_alive(int(holder))) or time.monotonic() > deadline:
                    raise StackError(
                        f"another `cardclash up` (pid {holder}) holds {self.path}; "
                        "stop it, or set CARDCLASH_DATA_DIR to another directory"
                    ) from None
                time.sleep(0.02)
        os.pwrite(lock, f"{os.getpid():<15}\n".encode(), 0)


def write_private(file: Path, text: str) -> None:
    """Replace `file` in one step, readable by its owner alone."""
    draft = file.with_name(f".{file.name}.draft")
    with open(
        draft, "w", encoding="utf-8", opener=lambda path, flags: os.open(path, flags, 0o600)
    ) as out:
        out.write(text)
        out.flush()
        os.fsync(out.fileno())
    draft.replace(file)


def sync_folder(folder: Path) -> None:
    """So that its new names outlive a power cut."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def is_alive(pid: int) -> bool:
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
