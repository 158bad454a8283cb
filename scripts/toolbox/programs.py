"""Each program: how to tell that the machine's copy will do, and where to get another."""

import re
import shutil
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from cardclash_stack import apt
from cardclash_stack.errors import StackError
from cardclash_stack.programs import default_cache_dir
from toolbox import chromium, conda_forge, pip

_KUBERNETES_SERVERS = ("kube-apiserver", "kube-controller-manager")


@dataclass(frozen=True)
class Program:
    title: str
    # Raises StackError if the first copy on PATH will not do.
    check: Callable[[], object]
    install: Callable[[], None]


def provide(program: Program) -> None:
    try:
        program.check()
    except StackError:
        try:
            program.install()
            program.check()
        except StackError as error:
            raise StackError(f"{program.title} is missing ({error}): put it on PATH") from None


def _run(*command: str) -> str:
    try:
        result = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    except OSError as error:
        raise StackError(f"{command[0]}: {error.strerror}") from None
    if result.returncode:
        raise StackError((result.stderr.strip() or f"{command[0]} failed").splitlines()[-1])
    return result.stdout


def _check_chromium() -> None:
    # The browser tests take the first of these. On Ubuntu it may be a stub that asks for a snap.
    names = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")
    _run(next(filter(shutil.which, names), names[0]), "--version")


def _check_compose() -> None:
    if _run("docker-compose", "version", "--short").startswith("1."):
        raise StackError("version 1 reads another format")


def _check_node(oldest: tuple[int, int]) -> None:
    version = _run("node", "--version").strip()
    if tuple(map(int, re.findall(r"\d+", version))) < oldest:
        raise StackError(f"{version} is too old")
    _run("npm", "--version")


def _check_time_zones() -> None:
    """The stack unpacks the distribution's PostgreSQL, which reads the machine's time zones.

    The tests also run release 0.1.0, which cannot do without them.
    """
    if apt.is_available() and not Path("/usr/share/zoneinfo/UTC").exists():
        _run("postgres", "--version")


def _install_postgres() -> None:
    # Not into .tools: under root it runs as another user, who may be shut out of the clone.
    conda_forge.install("postgresql=17", "postgres", "pg_dump", folder=default_cache_dir())


def _from_conda_forge(name: str, check: Callable[[], object]) -> Program:
    return Program(name, check, partial(conda_forge.install, name, name))


def _check_kubectl() -> None:
    # It may be one minor version behind the server.
    version = _run("kubectl", "version", "--client").partition("\n")[0]
    if tuple(map(int, re.findall(r"\d+", version))) < (1, 33):
        raise StackError(f"{version} is too old")


def _check_kubernetes() -> None:
    for server in _KUBERNETES_SERVERS:
        _run(server, "--version")


def _node(major: int, minor: int) -> Program:
    return Program(
        f"Node.js {major}.{minor} or later with npm",
        partial(_check_node, (major, minor)),
        partial(conda_forge.install, "nodejs=22", "node", "npm", "npx"),
    )


PROGRAMS = {
    "chromium": Program("Chromium", _check_chromium, chromium.install),
    "docker-compose": _from_conda_forge("docker-compose", _check_compose),
    "etcd": _from_conda_forge("etcd", partial(_run, "etcd", "--version")),
    "grpcurl": _from_conda_forge("grpcurl", partial(_run, "grpcurl", "-version")),
    "minio": Program(
        "MinIO",
        partial(_run, "minio", "--version"),
        partial(conda_forge.install, "minio-server", "minio"),
    ),
    "kubectl": Program(
        "kubectl 1.33 or later",
        _check_kubectl,
        partial(conda_forge.install, "kubernetes-client=1.34", "kubectl"),
    ),
    "kubernetes": Program(
        "Kubernetes' API server and controller manager",
        _check_kubernetes,
        partial(conda_forge.install, "kubernetes-server=1.34", *_KUBERNETES_SERVERS),
    ),
    "kustomize": _from_conda_forge("kustomize", partial(_run, "kustomize", "version")),
    "node": _node(20, 19),
    "node22": _node(22, 0),
    "openssl": _from_conda_forge("openssl", partial(_run, "openssl", "version")),
    "pip": Program("pip", partial(_run, pip.COMMAND, "--version"), pip.install),
    "postgres": Program("PostgreSQL with time zones", _check_time_zones, _install_postgres),
    "python": Program(
        "Python 3.11 or later",
        partial(_run, "python3.12", "--version"),
        partial(conda_forge.install, "python=3.12", "python3.12"),
    ),
}
