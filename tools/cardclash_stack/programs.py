"""Finds the servers: by setting, on the machine, or by unpacking the distribution's own package."""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from glob import glob
from pathlib import Path
from typing import Any

from cardclash_stack import apt
from cardclash_stack.errors import StackError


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
        if os.path.exists(tree / apt.UNPACKED_MARK):
            environment["LD_LIBRARY_PATH"] = apt.library_path(tree)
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
    if not apt.is_available():
        raise _missing(program)
    try:
        apt.unpack(target, [program.packages["apt-get install"]], say)
    except StackError as error:
        raise _missing(program, str(error)) from None
