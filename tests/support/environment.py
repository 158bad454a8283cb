"""Keeps what a developer's shell exports from changing a test's result."""

import re
import shutil
from pathlib import Path

TOOLS = Path(__file__).parents[2] / ".tools/bin"
LOOPBACK = "127.0.0.1,localhost,::1"

_DROPPED = re.compile(
    # Settings, but for those that say where the servers' programs are.
    r"CARDCLASH_(?!\w+_PATH$|POSTGRES_BIN_DIR$|CACHE_DIR$)\w+"
    # Or each of the hundreds of processes that the tests start compiles the source again.
    r"|PYTHONDONTWRITEBYTECODE"
    # Or a test's stack would send spans to the developer's collector.
    r"|OTEL_\w+"
    # Or a test of the archive could reach the developer's own buckets.
    r"|AWS_\w+"
    # libpq's defaults.
    r"|PG[A-Z]+|PGCONNECT_TIMEOUT"
    # What makes rich and typer colour or wrap their output, even into a pipe.
    r"|COLUMNS|LINES|TERMINAL_WIDTH|FORCE_COLOR|PY_COLORS|TTY_COMPATIBLE|GITHUB_ACTIONS"
)


def standardise(environment):
    for name in list(filter(_DROPPED.fullmatch, environment)):
        del environment[name]
    environment["LC_ALL"] = "C.UTF-8"
    # As in the Makefile, so that pytest finds the same programs when it is run by hand.
    environment["PATH"] = f"{TOOLS}:{environment['PATH']}"
    # Playwright's own Node.js needs libatomic, which a small system lacks.
    if node := shutil.which("node", path=environment["PATH"]):
        environment.setdefault("PLAYWRIGHT_NODEJS_PATH", node)
    unproxied = environment.get("no_proxy") or environment.get("NO_PROXY")
    environment["no_proxy"] = f"{unproxied},{LOOPBACK}" if unproxied else LOOPBACK
