"""The .tools/ folder. Each program gets a folder there, and a command in .tools/bin."""

import shlex
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

from cardclash_stack.errors import StackError

ROOT = Path(__file__).resolve().parents[2]
TOOLS = ROOT / ".tools"
BIN = TOOLS / "bin"


def say(line: str) -> None:
    print(line, file=sys.stderr)


def new_command(name: str) -> Path:
    """A free path in .tools/bin."""
    BIN.mkdir(parents=True, exist_ok=True)
    (BIN / name).unlink(missing_ok=True)
    return BIN / name


def write_launcher(name: str, variables: Mapping[str, str], *command: str) -> None:
    words = ["env", *(f"{variable}={value}" for variable, value in variables.items()), *command]
    launcher = new_command(name)
    launcher.write_text(f'#!/bin/sh\nexec {shlex.join(words)} "$@"\n')
    launcher.chmod(0o755)


def run_installer(
    name: str, command: list[str | Path], environment: Mapping[str, str] | None = None
) -> None:
    if subprocess.run(command, env=environment, stdout=sys.stderr).returncode:
        raise StackError(f"{name} could not supply it")
