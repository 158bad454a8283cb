"""scripts/install-programs, in a copy whose uv is a stand-in, so as to need no network."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.stack.test_programs import script

ROOT = Path(__file__).parents[2]
# Its last two arguments are the folder and the package.
UV = """
    shift $(($# - 2))
    PATH=/bin:/usr/bin
    mkdir -p "$1/bin"
    for name in node npm npx; do
        printf '#!/bin/sh\\necho v22.1.0\\n' > "$1/bin/$name" && chmod +x "$1/bin/$name"
    done
"""


@pytest.fixture
def install(tmp_path):
    shutil.copytree(ROOT / "scripts", tmp_path / "scripts")
    (tmp_path / "tools").symlink_to(ROOT / "tools")
    script(tmp_path / "scripts/uv", UV)
    script(tmp_path / "bin/python3", f'exec "{sys.executable}" "$@"')
    (tmp_path / "bin/dirname").symlink_to(shutil.which("dirname"))
    return lambda name: subprocess.run(
        [tmp_path / "scripts/install-programs", name],
        env={"PATH": str(tmp_path / "bin")},
        capture_output=True,
        text=True,
    )


@pytest.mark.parametrize(
    ("node", "has_npm", "is_replaced"),
    [("v20.19.0", True, False), ("v20.9.0", True, True), ("v24.0.0", False, True)],
)
def test_the_machines_node_is_kept_only_if_it_is_new_enough_and_has_npm(
    tmp_path, install, node, has_npm, is_replaced
):
    script(tmp_path / "bin/node", f"echo {node}")
    if has_npm:
        script(tmp_path / "bin/npm")
    assert install("node").returncode == 0
    assert (tmp_path / ".tools/bin/npx").exists() == is_replaced


def test_a_program_is_installed_once(install):
    assert "Installing nodejs=22" in install("node").stderr
    again = install("node")
    assert (again.returncode, again.stderr) == (0, "")


def test_a_failed_download_ends_with_one_clear_line(tmp_path, install):
    script(tmp_path / "scripts/uv", "exit 1")
    failed = install("grpcurl")
    assert (failed.returncode, failed.stderr.splitlines()[-1]) == (
        1,
        "grpcurl is missing (conda-forge could not supply it): put it on PATH",
    )


def test_ubuntus_stub_does_not_pass_for_chromium(tmp_path, install):
    stub = script(tmp_path / "bin/chromium-browser", "echo 'requires the snap' >&2; exit 1")
    script(tmp_path / ".venv/bin/playwright", "exit 1")
    assert "Chromium is missing (Playwright could not" in install("chromium").stderr
    script(stub, "echo Chromium 140.0")
    assert install("chromium").returncode == 0
