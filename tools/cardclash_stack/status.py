"""What a running stack says about itself in its data directory."""

import http.client
from pathlib import Path
from urllib.parse import urlsplit

import psutil
from pydantic import BaseModel, ValidationError

from cardclash_stack.directory import DataDirectory, is_alive, write_private
from cardclash_stack.errors import StackError

PROBE_TIMEOUT_S = 2.0


class Process(BaseModel):
    name: str
    # Counted from 1 among the processes of the same name.
    replica: int = 1
    # None while it is down.
    pid: int | None = None
    ready: bool = False
    restarts: int = 0
    metrics: str | None = None
    # A gateway's own addresses.
    grpc: str | None = None
    web: str | None = None
    # Where a server listens.
    address: str | None = None
    log: str = ""
    # A URL that answers 200 when it is ready, or PostgreSQL's postmaster.pid.
    health: str = ""

    @property
    def label(self) -> str:
        return self.name if self.replica == 1 else f"{self.name}-{self.replica}"

    def probe(self) -> bool:
        """Ask whether it is ready now."""
        if self.pid is None or not _is_scheduled(self.pid):
            return False
        if self.health.startswith("http://"):
            return _answers_ok(self.health)
        return _postmaster_is_ready(Path(self.health), self.pid)


class Credentials(BaseModel):
    """URLs with passwords that can write. `cardclash status` does not print them."""

    admin_database_url: str
    database_urls: dict[str, str]
    nats_urls: dict[str, str]
    # Neither is known to a stack of release 0.1.0.
    archiver_url: str | None = None
    archive_url: str | None = None


class Status(BaseModel):
    ready: bool = False
    # Of `cardclash up` itself.
    pid: int
    # host:port, and an http URL. None if the stack has only the servers.
    grpc: str | None
    web: str | None
    # The auditors' read-only role.
    database_url: str
    processes: list[Process]
    credentials: Credentials


def write_status(directory: DataDirectory, status: Status) -> None:
    write_private(directory.status_file, status.model_dump_json())


def read_status(data_dir: Path, *, probe: bool = True) -> Status | None:
    """The stack that runs from `data_dir`, if any. Without `probe`, every `ready` is False."""
    directory = DataDirectory(data_dir)
    try:
        status = Status.model_validate_json(directory.status_file.read_bytes())
    except (FileNotFoundError, NotADirectoryError, ValidationError):
        return None
    except OSError as error:
        raise StackError(f"cannot read {directory.status_file}: {error.strerror}") from None
    if not is_alive(status.pid) or not directory.is_locked():
        return None
    if probe:
        for process in status.processes:
            process.ready = process.probe()
        status.ready = all(process.ready for process in status.processes)
    return status


def _is_scheduled(pid: int) -> bool:
    try:
        return psutil.Process(pid).status() not in (psutil.STATUS_ZOMBIE, psutil.STATUS_STOPPED)
    except psutil.NoSuchProcess:
        return False


def _answers_ok(url: str) -> bool:
    # Not urllib, which would send a loopback request to the user's proxy.
    parts = urlsplit(url)
    connection = http.client.HTTPConnection(parts.netloc, timeout=PROBE_TIMEOUT_S)
    try:
        connection.request("GET", parts._replace(scheme="", netloc="").geturl())
        return connection.getresponse().status == 200
    except (OSError, http.client.HTTPException):
        return False
    finally:
        connection.close()


def _postmaster_is_ready(pid_file: Path, pid: int) -> bool:
    try:
        lines = [line.strip() for line in pid_file.read_text().splitlines()]
    except OSError:
        return False
    return lines[:1] == [str(pid)] and lines[7:8] == ["ready"]
