"""The programs that these tests run, and small helpers around them."""

import json
import shutil
import subprocess
import urllib.error
import urllib.request
from contextlib import contextmanager
from pathlib import Path

from cardclash_stack.programs import PROMETHEUS, Program, default_cache_dir, find_program
from tests.stack.commands import CARDCLASH, cardclash, environment

ROOT = Path(__file__).parents[2]
DEPLOY = ROOT / "deploy"


def _in_package(name, package):
    return Program(
        name, "PATH", ("usr/bin", "usr/sbin", "bin", "sbin"), {"apt-get install": package}
    )


# Debian 13 gives it a package of its own.
PROMTOOL = _in_package("promtool", "promtool")
HAPROXY = _in_package("haproxy", "haproxy")
NGINX = _in_package("nginx", "nginx")
PGBOUNCER = _in_package("pgbouncer", "pgbouncer")
NFT = _in_package("nft", "nftables")
IP = _in_package("ip", "iproute2")
SS = _in_package("ss", "iproute2")
FAKETIME = _in_package("faketime", "faketime")


def packaged(program):
    return find_program(program, None, default_cache_dir(), print, lambda p: p.name == program.name)


def promtool():
    beside = packaged(PROMETHEUS).with_name("promtool")
    return beside if beside.exists() else packaged(PROMTOOL)


def installed(name):
    found = shutil.which(name)
    assert found, f"{name} is missing: run scripts/install-programs {name}"
    return found


def run(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def answer(*arguments, **settings):
    """What a `cardclash` command that must succeed prints with --json."""
    result = cardclash(*arguments, "--json", **settings)
    assert result.returncode == 0, result.stdout + result.stderr
    return json.loads(result.stdout)


def get(url):
    """The status, or None if nothing answers, and the body."""
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        with opener.open(url, timeout=30) as response:
            return response.status, response.read().decode()
    except urllib.error.HTTPError as error:
        return error.code, error.read().decode()
    except OSError:
        return None, ""


@contextmanager
def in_background(*arguments, stdout=subprocess.DEVNULL, **settings):
    with subprocess.Popen(
        [*CARDCLASH, *arguments], env=environment(**settings), stdout=stdout, text=True
    ) as process:
        try:
            yield process
        finally:
            process.kill()
