"""Programs from conda-forge, on a machine with no conda."""

import shutil
import sys
from pathlib import Path

from toolbox.folder import ROOT, TOOLS, new_command, run_installer, say


def install(package: str, *commands: str, folder: Path = TOOLS) -> None:
    """`package` is a name, or "name=version"."""
    say(f"Installing {package} from conda-forge into {folder}")
    prefix = folder / package.replace("=", "-")
    shutil.rmtree(prefix, ignore_errors=True)
    uv_run: list[str | Path] = [ROOT / "scripts/uv", "run", "--quiet", "--python", sys.executable]
    run_installer("conda-forge", [*uv_run, ROOT / "scripts/conda_create.py", prefix, package])
    for command in commands:
        new_command(command).symlink_to(prefix / "bin" / command)
