"""Runs a stack for as long as a `with` block lasts."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from cardclash_stack.control import RunningStack
from cardclash_stack.errors import StackError
from cardclash_stack.plan import Plan
from cardclash_stack.status import read_status

# These would point a private stack at somebody's real servers or addresses.
NOT_INHERITED = (
    "CARDCLASH_DATABASE_URL",
    "CARDCLASH_NATS_URL",
    "CARDCLASH_NATS_STREAM_REPLICAS",
    "CARDCLASH_GRPC_ADDRESS",
    "CARDCLASH_WEB_ADDRESS",
    "CARDCLASH_PUBLIC_URL",
)


@contextmanager
def throwaway_stack(
    plan: Plan | None = None, settings: Mapping[str, object] | None = None
) -> Iterator[RunningStack]:
    """A ready stack on free ports, whose data is deleted afterwards."""
    with (
        tempfile.TemporaryDirectory(prefix="cardclash-") as data_dir,
        launched_stack(Path(data_dir), plan, settings) as stack,
    ):
        yield stack


@contextmanager
def launched_stack(
    data_dir: Path,
    plan: Plan | None = None,
    settings: Mapping[str, object] | None = None,
    popen: Callable[..., subprocess.Popen[bytes]] = subprocess.Popen,
) -> Iterator[RunningStack]:
    """Run `cardclash up` on `data_dir`. `settings` is like `{"reveal_pause_s": 0}`.

    The stack stops when the block ends, and also when this process does, however that happens.
    """
    environment = {name: value for name, value in os.environ.items() if name not in NOT_INHERITED}
    environment |= setting_variables({**(settings or {}), "data_dir": data_dir})
    command = [sys.executable, "-P", "-m", "cardclash_cli", "up", *_options(plan or Plan())]
    with (
        tempfile.TemporaryFile("w+", errors="replace") as output,
        popen(
            command,
            env=environment,
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=output,
            start_new_session=True,
        ) as up,
    ):
        try:
            while (status := read_status(data_dir, probe=False)) is None or status.pid != up.pid:
                if up.poll() is not None:
                    output.seek(0)
                    reason = output.read().strip().rpartition("\n")[2].removeprefix("cardclash: ")
                    raise StackError(reason or f"the stack ended with code {up.returncode}")
                time.sleep(0.03)
            yield RunningStack(data_dir)
        finally:
            up.terminate()
            up.wait()


def setting_variables(settings: Mapping[str, object]) -> dict[str, str]:
    return {f"CARDCLASH_{name.upper()}": str(value) for name, value in settings.items()}


def _options(plan: Plan) -> list[str]:
    replicas = ",".join(f"{service}={count}" for service, count in plan.replicas.items())
    return [
        "--stop-on-eof",
        f"--port={plan.port or 0}",
        f"--replicas={replicas}",
        f"--nats-nodes={plan.nats_nodes}",
        *([] if plan.web_port is None else [f"--web-port={plan.web_port}"]),
        *(["--servers-only"] if plan.servers_only else []),
        *(["--monitoring"] if plan.monitoring else []),
    ]
