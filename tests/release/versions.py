"""Runs the commands of an installed version: this one, or a release in its own environment."""

import fcntl
import json
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from cardclash_stack.status import read_status
from tests.ops.tools import run
from tests.release.releases import ROOT
from tests.stack.commands import CARDCLASH, cardclash, environment, wait_until
from tests.support import warm
from tests.support.stack import Stack, open_stacks

PLAYERS = Path(__file__).with_name("players.py")
# A start is all CPU, of which a crowded machine may give it a sixtieth.
START_S = 180
# Quick matches, in which no clock runs out however busy the machine is.
SETTINGS = {
    "reveal_pause_s": 0,
    "bot_pause_s": 0,
    "turn_s": 600,
    "grace_s": 600,
    "overload_lag_s": 60,
    "batch_interval_s": 0.05,
    "sweep_s": 1,
    "unlimited_addresses": "127.0.0.1",
}


@dataclass(frozen=True)
class Version:
    python: Path
    popen = subprocess.Popen

    def command(self, *arguments):
        # -I keeps this checkout off a release's path.
        return [self.python, "-I", "-m", "cardclash_cli", *map(str, arguments)]

    def run(self, *arguments, **settings):
        return run(*self.command(*arguments), env=environment(**settings))

    def answer(self, *arguments, **settings):
        return json.loads(self.run(*arguments, "--json", **settings))

    def players(self, *arguments):
        """The command that runs players.py on this version's SDK."""
        return [self.python, "-I", PLAYERS, *arguments]

    def up(self, data_dir, *options, settings=SETTINGS):
        command = self.command("up", "--port=0", "--stop-on-eof", *options)
        return _StackOf(self.popen, command, data_dir, settings)


class _ThisVersion(Version):
    popen = warm.Popen

    def command(self, *arguments):
        return [*CARDCLASH, *map(str, arguments)]

    def run(self, *arguments, **settings):
        done = cardclash(*map(str, arguments), **settings)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout


class _StackOf(Stack):
    """One version's `cardclash up`, on whatever `data_dir` holds. It leaves the data there."""

    def __init__(self, popen, command, data_dir, settings):
        super().__init__(settings)
        self.popen, self._command, self.data_dir = popen, command, data_dir

    def __enter__(self):
        variables = environment(**self.settings, data_dir=self.data_dir)
        self._process = up = self.popen(self._command, env=variables, stdin=subprocess.PIPE)
        open_stacks.append(self)
        try:
            wait_until(
                lambda: up.poll() is not None or read_status(self.data_dir, probe=False), START_S
            )
            assert up.poll() is None, "the stack did not start"
        except BaseException as error:
            self.__exit__(type(error), error, None)
            raise
        return self

    def __exit__(self, kind, error, traceback):
        self.stop()
        if error is not None:
            print(self.log_tails())
        open_stacks.remove(self)

    def stop(self):
        self._process.terminate()
        self._process.stdin.close()
        self._process.wait()


THIS_VERSION = _ThisVersion(Path(sys.executable))


def installed(release):
    """From git, with the packages that it pinned. Only the first call takes time."""
    home = ROOT / ".tools" / f"release-{release.commit[:12]}"
    python, done = home / "bin" / "python", home / ".installed"
    home.parent.mkdir(exist_ok=True)
    with home.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        # The Python that it was made from may have gone since.
        if not (done.exists() and python.exists()):
            shutil.rmtree(home, ignore_errors=True)
            _install(release, home)
            done.touch()
    return Version(python)


def _install(release, home):
    uv = ROOT / "scripts" / "uv"
    with tempfile.TemporaryDirectory() as source:
        subprocess.run(["tar", "-x", "-C", source], input=release.archive(), check=True)
        run(uv, "venv", "--python", sys.executable, home)
        options = "--compile-bytecode", f"--python={home}", "--constraints=requirements.lock"
        run(uv, "pip", "install", *options, ".", cwd=source)
