"""Finds the servers: by setting, on the machine, or by unpacking the distribution's own package."""

import fcntl
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from glob import glob
from pathlib import Path
from typing import Any

from cardclash_stack.errors import StackError

APT_TIMEOUT_S = 300
UNPACKED_MARK = ".unpacked-by-cardclash"
# PostgreSQL's package also wants these, for its JIT compiler and Debian's wrapper scripts.
UNNEEDED_LIBRARY = re.compile("llvm|libz3|perl")


@dataclass(frozen=True)
class Program:
    name: str
    setting: str
    # Where packages put it, other than on PATH.
    locations: tuple[str, ...]
    # The package that has it, by package manager.
    packages: dict[str, str]


POSTGRES = Program(
    "postgres",
    "CARDCLASH_POSTGRES_BIN_DIR",
    (
        "usr/lib/postgresql/*/bin",
        "usr/pgsql-*/bin",
        "usr/libexec/postgresql*",
        "opt/homebrew/opt/postgresql*/bin",
        "usr/local/opt/postgresql*/bin",
        "Applications/Postgres.app/Contents/Versions/*/bin",
    ),
    {
        "apt-get install": "postgresql",
        "dnf install": "postgresql-server postgresql-contrib",
        "pacman -S": "postgresql",
        "apk add": "postgresql",
        "brew install": "postgresql@17",
    },
)
NATS_SERVER = Program(
    "nats-server",
    "CARDCLASH_NATS_SERVER_PATH",
    ("usr/sbin", "usr/local/sbin"),
    dict.fromkeys(POSTGRES.packages, "nats-server"),
)
PROMETHEUS = Program(
    "prometheus",
    "CARDCLASH_PROMETHEUS_PATH",
    ("usr/bin",),
    dict.fromkeys(POSTGRES.packages, "prometheus"),
)
PG_DUMP = Program(
    "pg_dump",
    POSTGRES.setting,
    POSTGRES.locations,
    {**POSTGRES.packages, "apt-get install": "postgresql-client", "dnf install": "postgresql"},
)


def default_cache_dir() -> Path:
    # PostgreSQL will not run as root, and the account that it runs as cannot enter root's home.
    if os.geteuid() == 0 and sys.platform == "linux":
        return Path("/var/cache/cardclash")
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "cardclash"


def find_program(
    program: Program,
    chosen: Path | None,
    cache_dir: Path,
    say: Callable[[str], None],
    prefer: Callable[[Path], int] = lambda path: True,
) -> Path:
    """The first of the copies that `prefer` ranks highest."""
    if chosen is not None:
        if not _is_executable(chosen):
            raise StackError(f"{program.setting}: there is no program at {chosen}")
        return chosen.absolute()
    unpacked = cache_dir.absolute() / program.name
    on_path = [Path(folder).absolute() for folder in os.get_exec_path()]
    found = _copies(program, [*on_path, *_folders(program, Path("/"), unpacked)])
    if not found:
        _unpack(program, unpacked, say)
        found = _copies(program, _folders(program, unpacked))
    if not found:
        raise _missing(program, f"{unpacked} does not hold it")
    return max(found, key=prefer)


def environment_for(program: Path) -> dict[str, str]:
    """A server inherits nothing. One that was unpacked finds the libraries unpacked with it."""
    environment = {"PATH": os.defpath, "LC_ALL": "C"}
    for tree in program.parents:
        if os.path.exists(tree / UNPACKED_MARK):
            folders = [*tree.glob("usr/lib/*-linux-*"), *tree.glob("lib/*-linux-*")]
            environment["LD_LIBRARY_PATH"] = os.pathsep.join(map(str, folders))
    return environment


def major_version(program: Path, **run_options: Any) -> int | None:
    """Of one of PostgreSQL's programs. None if it cannot run here."""
    try:
        said = subprocess.run(
            [program, "--version"],
            env=environment_for(program),
            capture_output=True,
            text=True,
            **run_options,
        ).stdout
    except OSError:
        return None
    found = re.search(r"\) (\d+)", said)
    return int(found[1]) if found else None


def _folders(program: Program, *roots: Path) -> list[Path]:
    """Within each location, the newest version comes first."""
    return [
        root / folder
        for root in roots
        for pattern in program.locations
        for folder in sorted(
            glob(pattern, root_dir=root),
            key=lambda name: [int(number) for number in re.findall(r"\d+", name)],
            reverse=True,
        )
    ]


def _copies(program: Program, folders: Iterable[Path]) -> list[Path]:
    paths = [folder / program.name for folder in folders]
    return [path.resolve() for path in paths if _is_executable(path)]


def _is_executable(path: Path) -> bool:
    return os.path.isfile(path) and os.access(path, os.X_OK)


def _missing(program: Program, cause: str = "") -> StackError:
    install = f"install {program.name}"
    for command, package in program.packages.items():
        if shutil.which(command.split()[0]):
            sudo = "" if os.geteuid() == 0 or command.startswith("brew") else "sudo "
            install = f"run `{sudo}{command} {package}`"
            break
    because = f" ({cause})" if cause else ""
    return StackError(f"{program.name} is missing{because}: {install}, or set {program.setting}")


def _unpack(program: Program, target: Path, say: Callable[[str], None]) -> None:
    """Needs no root and installs no system service."""
    if not (shutil.which("apt-get") and shutil.which("dpkg")):
        raise _missing(program)
    umask = os.umask(0o022)
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with open(target.with_suffix(".lock"), "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if target.exists():
                return
            with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
                say(f"Unpacking this system's {program.name} package into {target}")
                _download(program, Path(scratch))
                for package in Path(scratch).glob("*.deb"):
                    _run(["dpkg", "--extract", package.name, "root"], Path(scratch))
                tree = Path(scratch, "root")
                (tree / UNPACKED_MARK).touch()
                tree.rename(target)
    except OSError as error:
        raise _missing(program, f"cannot unpack it into {target}: {error.strerror}") from None
    except StackError as error:
        raise _missing(program, f"its package could not be unpacked: {error}") from None
    finally:
        os.umask(umask)


def _download(program: Program, scratch: Path) -> None:
    def fetch(options: list[str]) -> None:
        package = program.packages["apt-get install"]
        # Debian's `postgresql` is empty, and depends on the package of the current version.
        depends = _run(["apt-cache", *options, "depends", package], scratch)
        versioned = re.search(rf"Depends: ({package}-\d+)$", depends, re.MULTILINE)
        package = versioned[1] if versioned else package
        rehearsal = ["apt-get", *options, "--simulate", "--no-install-recommends", "install"]
        lacking = re.findall(r"^Inst (lib\S+)", _run([*rehearsal, package], scratch), re.MULTILINE)
        libraries = [name for name in lacking if not UNNEEDED_LIBRARY.search(name)]
        _run(["apt-get", *options, "download", package, *libraries], scratch)

    try:
        fetch([])
    except StackError:
        # The system's package lists are absent or stale, and only root may refresh those.
        (scratch / "lists" / "partial").mkdir(parents=True)
        private = ["-o", f"Dir::State::Lists={scratch}/lists", "-o", f"Dir::Cache={scratch}"]
        # One unreachable source fails the update although the others were read.
        _run(["apt-get", *private, "update"], scratch, check=False)
        fetch(private)


def _run(command: list[str], cwd: Path, *, check: bool = True) -> str:
    try:
        result = subprocess.run(
            command,
            cwd=cwd,
            env={**os.environ, "LC_ALL": "C"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=APT_TIMEOUT_S,
        )
    except subprocess.TimeoutExpired:
        raise StackError(f"{command[0]} took more than {APT_TIMEOUT_S} s") from None
    if check and result.returncode:
        raise StackError((result.stderr.strip() or f"{command[0]} failed").splitlines()[-1])
    return result.stdout
