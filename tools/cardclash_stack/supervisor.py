"""Starts child processes, restarts those that die, and stops them in order."""

import ctypes
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from enum import IntEnum
from itertools import groupby
from pathlib import Path
from typing import Any

from cardclash_stack.directory import DataDirectory
from cardclash_stack.errors import StackError
from cardclash_stack.reaper import end_families
from cardclash_stack.status import Process

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
START_TIMEOUT_S = 120.0
STOP_TIMEOUT_S = 4.0
STEADY_AFTER_S = 5.0
MAX_RESTART_DELAY_S = 2.0
MAX_LOG_BYTES = 64 * 2**20
PR_SET_PDEATHSIG = 1


class StopRank(IntEnum):
    """The order of stopping. A match worker refunds its matches, for which it needs the rest."""

    MATCH_WORKER = 1
    SERVICE = 2
    SERVER = 3


@dataclass
class Child:
    """A program to keep running. `process` is how the status shows it."""

    process: Process
    command: Sequence[str | Path]
    environment: Mapping[str, str]
    stop_rank: StopRank
    # What it gets if the supervisor is killed.
    abort_signal: int = signal.SIGKILL
    popen_options: Mapping[str, Any] = field(default_factory=dict)

    running: subprocess.Popen[bytes] | None = None
    started_at: float = 0.0
    restart_at: float = 0.0
    restart_delay_s: float = 0.0


def has_ended(process: "subprocess.Popen[bytes]") -> bool:
    """A KeyboardInterrupt inside `poll` can leave a lock held, and `wait` then never returns."""
    before = signal.pthread_sigmask(signal.SIG_BLOCK, ())
    try:
        signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)
        return process.poll() is not None
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


class Supervisor:
    def __init__(self, directory: DataDirectory, tell_reaper: Callable[[str], object]) -> None:
        self.children: list[Child] = []
        # What the children need for their restarts, closed once they have stopped.
        self.resources = ExitStack()
        self._directory = directory
        self._tell_reaper = tell_reaper

    def start(self, child: Child) -> None:
        self.children.append(child)
        self._spawn(child)

    def run_once(self, child: Child) -> None:
        """Run a program that has to finish, and succeed, before the stack can go on."""
        self.start(child)
        assert child.running is not None
        if child.running.wait():
            raise self._start_failure(child)
        self._forget(child)
        self.children.remove(child)

    def wait_until_ready(self, children: Sequence[Child]) -> None:
        """At start-up a death is an error to report, since a restart would only repeat it."""
        deadline = time.monotonic() + START_TIMEOUT_S
        for child in children:
            while not child.process.probe():
                for other in self.children:
                    if other.running and has_ended(other.running):
                        raise self._start_failure(other)
                if time.monotonic() > deadline:
                    raise StackError(
                        f"{child.process.label} is not ready after {START_TIMEOUT_S:.0f} s: "
                        f"{self._last_log_line(child)}"
                    )
                time.sleep(0.03)

    def tend(self) -> list[str]:
        """Notice deaths and restart what is due. Returns what happened, for the user."""
        news = []
        now = time.monotonic()
        for child in self.children:
            label = child.process.label
            if child.running and has_ended(child.running):
                ended = _how_it_ended(child.running.returncode)
                news.append(f"{label} {ended}; see {self._log(child)}")
                self._forget(child)
                if now - child.started_at > STEADY_AFTER_S:
                    child.restart_delay_s = 0.0
                child.restart_at = now + child.restart_delay_s
                child.restart_delay_s = min(2 * child.restart_delay_s + 0.1, MAX_RESTART_DELAY_S)
            due = child.running is None and now >= child.restart_at
            if due and not (self._directory.holds / label).exists():
                self._spawn(child)
                child.process.restarts += 1
                news.append(f"{label} restarted")
            _rotate(self._log(child))
        return news

    def stop(self, through: StopRank = StopRank.SERVER) -> None:
        for child in self.children:
            if child.running:
                child.running.send_signal(signal.SIGCONT)
        ordered = sorted(
            (child for child in self.children if child.stop_rank <= through),
            key=lambda child: child.stop_rank,
        )
        for _, rank in groupby(ordered, key=lambda child: child.stop_rank):
            stopping = [(child, child.running) for child in rank if child.running]
            for _, running in stopping:
                running.send_signal(signal.SIGINT)
            deadline = time.monotonic() + STOP_TIMEOUT_S
            for child, running in stopping:
                try:
                    running.wait(max(0.0, deadline - time.monotonic()))
                except subprocess.TimeoutExpired:
                    end_families({running.pid: child.abort_signal})
                    running.wait()
                self._forget(child)

    def _spawn(self, child: Child) -> None:
        with self._log(child).open("ab") as log:
            try:
                child.running = subprocess.Popen(
                    child.command,
                    env=child.environment,
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    # Ctrl-C must reach the supervisor alone, or the order of stopping is lost.
                    start_new_session=True,
                    preexec_fn=_die_with_parent(child.abort_signal),
                    **child.popen_options,
                )
            except OSError as error:
                raise StackError(f"cannot run {child.command[0]}: {error.strerror}") from None
        self._tell_reaper(f"+{child.running.pid} {int(child.abort_signal)}\n")
        child.process.pid = child.running.pid
        child.process.log = str(self._log(child))
        child.started_at = time.monotonic()

    def _forget(self, child: Child) -> None:
        self._tell_reaper(f"-{child.process.pid}\n")
        child.running = child.process.pid = None

    def _log(self, child: Child) -> Path:
        return self._directory.logs / f"{child.process.label}.log"

    def _start_failure(self, child: Child) -> StackError:
        assert child.running is not None
        ended = _how_it_ended(child.running.returncode)
        return StackError(
            f"{child.process.label} {ended} at start-up: {self._last_log_line(child)}"
        )

    def _last_log_line(self, child: Child) -> str:
        lines = self._log(child).read_bytes()[-65536:].decode(errors="replace").strip().splitlines()
        # The servers follow their reason with hints and a farewell.
        reasons = [line for line in lines[-5:] if "FATAL" in line or "error: " in line]
        last = (reasons or lines or ["it printed nothing"])[-1]
        return f"{_in_plain_words(last)[:400]} (see {self._log(child)})"


@contextmanager
def supervising(directory: DataDirectory) -> Iterator[Supervisor]:
    """Hold the data directory, and leave no child behind at the end."""
    with directory.locked() as lock:
        reaper = subprocess.Popen(
            [sys.executable, "-P", "-m", "cardclash_stack.reaper"],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            bufsize=0,
            start_new_session=True,
            pass_fds=[lock],
        )

        def tell_reaper(line: str) -> None:
            if reaper.stdin and not has_ended(reaper):
                reaper.stdin.write(line.encode())

        supervisor = Supervisor(directory, tell_reaper)
        with reaper, supervisor.resources:
            try:
                yield supervisor
            finally:
                supervisor.stop()
                directory.status_file.unlink(missing_ok=True)


def _die_with_parent(abort_signal: int) -> Callable[[], object] | None:
    """On Linux the kernel backs the reaper up, in case that is killed along with the supervisor."""
    if sys.platform != "linux":
        return None
    prctl = ctypes.CDLL(None).prctl
    return lambda: prctl(PR_SET_PDEATHSIG, int(abort_signal))


def _how_it_ended(returncode: int) -> str:
    if returncode < 0:
        return f"was ended by signal {-returncode}"
    return f"exited with code {returncode}"


def _in_plain_words(line: str) -> str:
    """Of a service's JSON line, the event and its cause. Any other line stays as it is."""
    try:
        record = json.loads(line)
        cause = str(record.get("exception") or record.get("cause") or "").strip()
        return ": ".join(filter(None, [record["event"], cause.rpartition("\n")[2]]))
    except (ValueError, AttributeError, KeyError):
        return line.strip()


def _rotate(log: Path) -> None:
    # By copying, since the child keeps the file open.
    if log.exists() and log.stat().st_size > MAX_LOG_BYTES:
        shutil.copyfile(log, log.with_suffix(".log.1"))
        os.truncate(log, 0)
