"""The stack's own PostgreSQL server."""

import os
import pwd
import shutil
import signal
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from cardclash_stack.directory import DataDirectory, is_alive
from cardclash_stack.errors import StackError
from cardclash_stack.ports import LOOPBACK
from cardclash_stack.programs import environment_for, major_version
from cardclash_stack.status import Process
from cardclash_stack.supervisor import Child, StopRank, Supervisor

SUPERUSER = "postgres"
SYNC_THREADS = 32


def admin_url(directory: DataDirectory, port: int) -> str:
    password = directory.secret("postgres-superuser")
    return f"postgresql://{SUPERUSER}:{password}@{LOOPBACK}:{port}/postgres"


def can_open(program: Path, directory: DataDirectory) -> bool:
    """Whether this copy of `postgres` can run here, and is of the version that wrote the data."""
    version = major_version(program, **_run_options())
    written_by = directory.path / "postgres" / "PG_VERSION"
    if not written_by.exists():
        return version is not None
    return str(version) == written_by.read_text().strip()


def has_statement_statistics(program: Path) -> bool:
    patterns = ("lib*/pg_stat_statements.*", "lib*/*/pg_stat_statements.*")
    return any(any(program.parent.parent.glob(pattern)) for pattern in patterns)


def start_postgres(
    supervisor: Supervisor, directory: DataDirectory, program: Path, port: int
) -> Child:
    cluster = directory.path / "postgres"
    if not (cluster / "PG_VERSION").exists():
        _create_cluster(supervisor, directory, program, cluster)
    _remove_dead_pid_file(cluster / "postmaster.pid")
    settings = {
        "listen_addresses": LOOPBACK,
        "port": port,
        "unix_socket_directories": "",
        "fsync": "on",
        "max_connections": 300,
        "jit": "off",
        # The detail of an error can quote a row, and a live match's rows are secret.
        "log_error_verbosity": "terse",
    }
    if sys.platform == "linux" and float((cluster / "PG_VERSION").read_text()) >= 14:
        # After a crash, one call in place of one for each file.
        settings["recovery_init_sync_method"] = "syncfs"
    if has_statement_statistics(program):
        settings["shared_preload_libraries"] = "pg_stat_statements"
    path, descriptors = supervisor.resources.enter_context(_handed_over(cluster))
    child = Child(
        Process(
            name="postgres", address=f"{LOOPBACK}:{port}", health=str(cluster / "postmaster.pid")
        ),
        [program, "-D", path, *(f"--{name}={value}" for name, value in settings.items())],
        environment_for(program),
        StopRank.SERVER,
        # Unlike SIGKILL, this lets it end its backends and free its shared memory.
        abort_signal=signal.SIGQUIT,
        popen_options={**_run_options(), "pass_fds": descriptors},
    )
    supervisor.start(child)
    return child


def _create_cluster(
    supervisor: Supervisor, directory: DataDirectory, program: Path, cluster: Path
) -> None:
    """The folder may be an empty volume, which no rename can replace, so the draft is inside it.

    An interrupted first start can be repeated: the draft is renamed once it is whole, and the file
    that marks a cluster leaves it last.
    """
    draft, whole = cluster / "draft", cluster / "whole"
    cluster.mkdir(exist_ok=True)
    if not whole.exists():
        if others := {path.name for path in cluster.iterdir()} - {draft.name, "lost+found"}:
            raise StackError(f"{cluster} holds {min(others)!r} but no database: move that away")
        shutil.rmtree(draft, ignore_errors=True)
        _initdb(supervisor, directory, program, draft)
        draft.rename(whole)
    cluster.chmod(0o700)
    for path in sorted(whole.iterdir(), key=lambda path: path.name == "PG_VERSION"):
        path.rename(cluster / path.name)
    whole.rmdir()
    _sync(cluster)
    _sync(cluster.parent)


def _initdb(supervisor: Supervisor, directory: DataDirectory, program: Path, draft: Path) -> None:
    draft.mkdir(mode=0o700)
    with _handed_over(draft) as (path, descriptors), tempfile.TemporaryFile("w+") as password:
        password.write(directory.secret("postgres-superuser"))
        password.seek(0)
        if account := _account():
            os.fchown(password.fileno(), account.pw_uid, account.pw_gid)
        options = [
            f"--pgdata={path}",
            f"--username={SUPERUSER}",
            f"--pwfile=/dev/fd/{password.fileno()}",
            "--auth=scram-sha-256",
            "--encoding=UTF8",
            "--no-sync",
            "--locale=C.UTF-8" if sys.platform == "linux" else "--locale=C",
        ]
        supervisor.run_once(
            Child(
                Process(name="initdb"),
                [program.with_name("initdb"), *options],
                # Without a time zone, initdb reads every zone's file to guess one.
                {**environment_for(program), "TZ": "UTC"},
                StopRank.SERVER,
                popen_options={**_run_options(), "pass_fds": [*descriptors, password.fileno()]},
            )
        )
    # initdb would sync its thousand files one by one, which takes seconds.
    with ThreadPoolExecutor(SYNC_THREADS) as pool:
        list(pool.map(_sync, [*draft.rglob("*"), draft]))


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _remove_dead_pid_file(pid_file: Path) -> None:
    # PostgreSQL takes a zombie for a live server, and a container's init may never collect one.
    if pid_file.exists():
        pid = pid_file.read_text().partition("\n")[0]
        if not (pid.isdigit() and is_alive(int(pid))):
            pid_file.unlink()


def _account() -> pwd.struct_passwd | None:
    """Whom the server runs as, since it refuses root. None is the present user."""
    if os.geteuid() != 0:
        return None
    for name in ("postgres", "nobody"):
        try:
            return pwd.getpwnam(name)
        except KeyError:
            continue
    raise StackError("PostgreSQL will not run as root, and there is no user postgres or nobody")


def _run_options() -> dict[str, Any]:
    account = _account()
    if account is None:
        return {}
    return {"user": account.pw_uid, "group": account.pw_gid, "extra_groups": [], "cwd": "/"}


@contextmanager
def _handed_over(folder: Path) -> Iterator[tuple[str, list[int]]]:
    """The path by which the server can reach `folder`, and the descriptors that it must inherit.

    Under root, the server's account may be shut out of a folder above, such as /root. A path
    through an inherited descriptor skips those folders, so their permissions can stay as they are.
    """
    account = _account()
    if account and folder.stat().st_uid != account.pw_uid:
        for path in folder.rglob("*"):
            os.chown(path, account.pw_uid, account.pw_gid, follow_symlinks=False)
        os.chown(folder, account.pw_uid, account.pw_gid)  # it may be a link to another disk
    if account is None or sys.platform != "linux":
        yield str(folder), []
        return
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        yield f"/proc/self/fd/{descriptor}", [descriptor]
    finally:
        os.close(descriptor)
