"""A handle on a running stack, for programs that use it or break it on purpose."""

import os
import signal
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from cardclash_stack.directory import DataDirectory
from cardclash_stack.errors import StackError
from cardclash_stack.status import Process, Status, read_status

WAIT_TIMEOUT_S = 90.0


class RunningStack:
    """Every method blocks: from asyncio, call it through `asyncio.to_thread`."""

    def __init__(self, data_dir: Path) -> None:
        self.data_dir = data_dir

    def status(self, *, probe: bool = False) -> Status:
        status = read_status(self.data_dir, probe=probe)
        if status is None:
            raise StackError(f"no stack is running from {self.data_dir}")
        return status

    def processes(self, name: str) -> list[Process]:
        return [process for process in self.status().processes if process.name == name]

    def process(self, name: str, replica: int = 1) -> Process:
        for process in self.processes(name):
            if process.replica == replica:
                return process
        raise StackError(f"the stack has no replica {replica} of {name}")

    def send_signal(self, number: int, name: str, replica: int = 1) -> int:
        """Returns the pid that got it."""
        pid = self.process(name, replica).pid
        if pid is None:
            raise StackError(f"{name} is not running")
        os.kill(pid, number)
        return pid

    def kill(self, name: str, replica: int = 1, number: int = signal.SIGKILL) -> None:
        """Send a signal that ends a child, and wait until it is gone. `up` then restarts it."""
        pid = self.send_signal(number, name, replica)
        _wait_for(lambda: self.process(name, replica).pid != pid, f"{name} to end")

    def restart(self, name: str, replica: int = 1, number: int = signal.SIGKILL) -> None:
        self.kill(name, replica, number)
        self.wait_until_ready()

    @contextmanager
    def held_down(
        self, name: str, replica: int = 1, number: int = signal.SIGKILL
    ) -> Iterator[None]:
        """End a child, and keep it from being restarted until the block ends."""
        hold = DataDirectory(self.data_dir).holds / self.process(name, replica).label
        hold.touch()
        try:
            self.kill(name, replica, number)
            yield
        finally:
            hold.unlink(missing_ok=True)

    @contextmanager
    def frozen(self, name: str, replica: int = 1) -> Iterator[None]:
        """Suspend a child until the block ends. PostgreSQL's open connections keep working."""
        pid = self.send_signal(signal.SIGSTOP, name, replica)
        try:
            # A process with several threads runs on until one of them has taken the signal.
            process = psutil.Process(pid)
            _wait_for(lambda: process.status() == psutil.STATUS_STOPPED, f"{name} to stop")
            yield
        finally:
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGCONT)

    def wait_until_ready(self) -> None:
        _wait_for(lambda: self.status(probe=True).ready, "the stack to be ready")


def _wait_for(condition: Callable[[], bool], what: str) -> None:
    deadline = time.monotonic() + WAIT_TIMEOUT_S
    while not condition():
        if time.monotonic() > deadline:
            raise StackError(f"waited {WAIT_TIMEOUT_S:.0f} s for {what}")
        time.sleep(0.05)
