"""Starts the product's Python programs without the second of CPU that their imports take.

`Popen` runs `python -m MODULE` or `python -c SOURCE` in a process of its own, with its own
arguments, variables, signals and standard streams. But that is a fork of a server which has already
imported what all the services share. A `cardclash up` that starts so forks its services too.

Such a process shows the server's command line and variables in /proc. It is not the test's child,
and it has the server's hash seed and import path. A test of any of that uses `subprocess`.
"""

import atexit
import functools
import json
import os
import select
import signal
import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path

_SERVER = Path(__file__).with_name("warm_server.py")


@functools.cache
def _server():
    """It ends when this socket closes."""
    ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
    with theirs:
        command = [sys.executable, "-P", _SERVER]
        process = subprocess.Popen(command, stdin=theirs, start_new_session=True)
    atexit.register(process.wait)
    atexit.register(ours.close)
    return ours


class Popen:
    """As much of subprocess.Popen as the tests use. Standard input is empty unless it is a pipe."""

    def __init__(self, args, *, env, stdin=None, stdout=None, stderr=None, start_new_session=False):
        self.args, self.stdin, self.returncode = list(map(os.fspath, args)), None, None
        assert self.args[0] == sys.executable
        request = json.dumps([self.args, dict(env), os.getcwd(), start_new_session])
        with ExitStack() as given:
            nothing = source = given.enter_context(open(os.devnull, "r+b"))
            if stdin == subprocess.PIPE:
                source, self.stdin = _pipe()
                given.enter_context(source)
            self._news, reporter = _pipe()
            given.enter_context(reporter)
            outputs = [
                own if file is None else (nothing if file == subprocess.DEVNULL else file).fileno()
                for own, file in ((1, stdout), (2, stderr))
            ]
            descriptors = [source.fileno(), *outputs, reporter.fileno()]
            socket.send_fds(_server(), [request.encode()], descriptors)
        self.pid = int(self._news.readline())

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.stdin:
            self.stdin.close()
        self.wait()

    def wait(self, timeout=None):
        if self.returncode is None:
            watch = select.poll()
            watch.register(self._news, select.POLLIN)
            if not watch.poll(None if timeout is None else timeout * 1000):
                raise subprocess.TimeoutExpired(self.args, timeout)
            with self._news:
                self.returncode = int(self._news.readline())
        return self.returncode

    def poll(self):
        with suppress(subprocess.TimeoutExpired):
            return self.wait(0)

    def send_signal(self, number):
        if self.poll() is None:
            with suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)


def run(args, *, env, timeout=None):
    """Like subprocess.run, with the output captured as text."""
    with tempfile.TemporaryFile("w+") as stdout, tempfile.TemporaryFile("w+") as stderr:
        with Popen(args, env=env, stdout=stdout, stderr=stderr) as process:
            try:
                process.wait(timeout)
            finally:
                process.kill()
        stdout.seek(0)
        stderr.seek(0)
        return subprocess.CompletedProcess(args, process.returncode, stdout.read(), stderr.read())


def _pipe():
    reading, writing = os.pipe()
    return open(reading, "rb", buffering=0), open(writing, "wb", buffering=0)
