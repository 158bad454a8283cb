"""Unpacks the distribution's packages into a folder, which needs no root and starts no service.

A clone's set-up uses this before it has a .venv, so it keeps to Python 3.10's standard library.
"""

import fcntl
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

from cardclash_stack.errors import StackError

TIMEOUT_S = 900
UNPACKED_MARK = ".unpacked-by-cardclash"
# PostgreSQL's package also wants these, for its JIT compiler and Debian's wrapper scripts.
UNNEEDED_LIBRARY = re.compile("llvm|libz3|perl")


def is_available() -> bool:
    return bool(shutil.which("apt-get") and shutil.which("dpkg"))


def unpack(
    target: Path, packages: Sequence[str], say: Callable[[str], None], libraries: Sequence[str] = ()
) -> None:
    """Unless `target` exists, fill it with `packages` and the libraries that the machine lacks.

    `libraries` are needed besides those that the packages declare. Each may read "this | that".
    """
    umask = os.umask(0o022)
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with open(target.with_suffix(".lock"), "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if target.exists():
                return
            with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
                say(f"Unpacking this system's packages for {target.name} into {target}")
                _download(packages, libraries, Path(scratch))
                for package in Path(scratch).glob("*.deb"):
                    _run(["dpkg", "--extract", package.name, "root"], Path(scratch))
                tree = Path(scratch, "root")
                (tree / UNPACKED_MARK).touch()
                tree.rename(target)
    except OSError as error:
        raise StackError(f"cannot unpack it into {target}: {error.strerror}") from None
    except StackError as error:
        raise StackError(f"its package could not be unpacked: {error}") from None
    finally:
        os.umask(umask)


def library_path(tree: Path) -> str:
    """The LD_LIBRARY_PATH for a program that was unpacked into `tree`."""
    folders = [*tree.glob("usr/lib/*-linux-*"), *tree.glob("lib/*-linux-*")]
    return os.pathsep.join(map(str, folders))


def _download(packages: Sequence[str], libraries: Sequence[str], scratch: Path) -> None:
    def current(package: str, options: list[str]) -> str:
        # Debian's `postgresql` is empty, and depends on the package of the current version.
        depends = _run(["apt-cache", *options, "depends", package], scratch)
        versioned = re.search(rf"Depends: ({package}-\d+)$", depends, re.MULTILINE)
        return versioned[1] if versioned else package

    def fetch(options: list[str]) -> None:
        wanted = [current(package, options) for package in packages]
        rehearsal = ["apt-get", *options, "--simulate", "--no-install-recommends", "satisfy"]
        plan = _run([*rehearsal, *wanted, *libraries], scratch)
        lacking = re.findall(r"^Inst (lib\S+)", plan, re.MULTILINE)
        wanted += [name for name in lacking if not UNNEEDED_LIBRARY.search(name)]
        _run(["apt-get", *options, "download", *wanted], scratch)

    if "nats-server" in packages and _download_nats_for_jammy(scratch):
        return
    try:
        fetch([])
    except StackError:
        # The system's package lists are absent or stale, and only root may refresh those.
        fetch(_private_lists(scratch))


def _download_nats_for_jammy(scratch: Path) -> bool:
    """Ubuntu 22.04 has no nats-server. 24.04's runs there, and is on the same mirror."""
    sources = _run(["apt-get", "--print-uris", "update"], scratch, check=False)
    if not (mirror := re.search(r"^'(\S+)/dists/jammy/universe/", sources, re.MULTILINE)):
        return False
    noble = scratch / "noble.list"
    noble.write_text(f"deb {mirror[1]} noble universe\n")
    only_noble = ["-o", f"Dir::Etc::SourceList={noble}", "-o", "Dir::Etc::SourceParts=-"]
    _run(["apt-get", *_private_lists(scratch, *only_noble), "download", "nats-server"], scratch)
    return True


def _private_lists(scratch: Path, *options: str) -> list[str]:
    """Fetch package lists into `scratch`. Returns the options with which apt reads them."""
    (scratch / "lists" / "partial").mkdir(parents=True)
    private = ["-o", f"Dir::State::Lists={scratch}/lists", "-o", f"Dir::Cache={scratch}", *options]
    # One unreachable source fails the update although the others were read.
    _run(["apt-get", *private, "update"], scratch, check=False)
    return private


def _run(command: list[str], cwd: Path, *, check: bool = True) -> str:
    try:
        result = subprocess.run(
            command,
            cwd=cwd,
            env={**os.environ, "LC_ALL": "C"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=TIMEOUT_S,
        )
    except subprocess.TimeoutExpired:
        raise StackError(f"{command[0]} took more than {TIMEOUT_S} s") from None
    if check and result.returncode:
        raise StackError((result.stderr.strip() or f"{command[0]} failed").splitlines()[-1])
    return result.stdout
