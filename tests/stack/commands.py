"""Runs the `cardclash` command as a user would, and watches the processes that it starts."""

import os
import sys
import time

import psutil

from cardclash_stack.launch import setting_variables
from tests.support import warm

CARDCLASH = [sys.executable, "-m", "cardclash_cli"]


def environment(**settings):
    inherited = {k: v for k, v in os.environ.items() if not k.startswith("CARDCLASH_")}
    return inherited | setting_variables(settings)


def cardclash(*arguments, **settings):
    return warm.run([*CARDCLASH, *arguments], env=environment(**settings), timeout=120)


def refusal(*arguments, **settings):
    """The one line with which a wrong call ends."""
    result = cardclash(*arguments, **settings)
    assert result.returncode == 2, result.stderr
    (line,) = result.stderr.splitlines()
    return line


def family(pid):
    process = psutil.Process(pid)
    return [process, *process.children(recursive=True)]


def survivors(processes):
    def is_alive(process):
        try:
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    return [process for process in processes if is_alive(process)]


def wait_until(condition, within_s=60):
    deadline = time.monotonic() + within_s
    while True:
        began = time.monotonic()
        if value := condition():
            return value
        assert time.monotonic() < deadline, "the condition never came true"
        # A look that logs in to the database is too dear to repeat at once.
        time.sleep(min(0.02 + 3 * (time.monotonic() - began), 0.2))
