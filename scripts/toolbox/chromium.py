"""Chromium: Debian's package, or Playwright's build where the distribution has none.

Both are the headless shell, which opens a page for a quarter of the whole browser's CPU.
"""

import os
import platform
import shutil
from pathlib import Path

from cardclash_stack import apt
from cardclash_stack.errors import StackError
from toolbox.folder import ROOT, TOOLS, run_installer, say, write_launcher

HOME = TOOLS / "chromium"
FONTS = "fonts-dejavu-core"
# What Playwright's build links to. Ubuntu 24.04 added "t64" to some of these names.
LIBRARIES = (
    "libasound2t64 | libasound2",
    "libatk-bridge2.0-0t64 | libatk-bridge2.0-0",
    "libcups2t64 | libcups2",
    "libcairo2",
    "libgbm1",
    "libnss3",
    "libpango-1.0-0",
    "libxcomposite1",
    "libxdamage1",
    "libxfixes3",
    "libxkbcommon0",
    "libxrandr2",
)


def install() -> None:
    if not apt.is_available():
        write_launcher("chromium", {}, str(_download_playwrights()))
        return
    if _is_ubuntu():
        # Ubuntu's `chromium` package only installs a snap, which takes root and systemd.
        apt.unpack(HOME, [FONTS], say, LIBRARIES)
        program = _download_playwrights()
    else:
        apt.unpack(HOME, ["chromium-headless-shell", "chromium-common", FONTS], say)
        program = HOME / "usr/lib/chromium/chromium-headless-shell"
    write_launcher("chromium", _unpacked_environment(), str(program))


def _is_ubuntu() -> bool:
    system = platform.freedesktop_os_release()
    return "ubuntu" in (system["ID"], *system.get("ID_LIKE", "").split())


def _download_playwrights() -> Path:
    say("Installing Playwright's Chromium into .tools")
    browsers = TOOLS / "playwright"
    variables = {
        "PLAYWRIGHT_BROWSERS_PATH": str(browsers),
        # Its own Node.js needs libatomic, which a small system lacks.
        "PLAYWRIGHT_NODEJS_PATH": shutil.which("node") or "",
        # It would not see the libraries that are unpacked here.
        "PLAYWRIGHT_SKIP_VALIDATE_HOST_REQUIREMENTS": "1",
    }
    playwright = ROOT / ".venv/bin/playwright"
    command: list[str | Path] = [playwright, "install", "--only-shell", "chromium"]
    run_installer("Playwright", command, os.environ | variables)
    for program in browsers.glob("*/*/*headless?shell"):
        return program
    raise StackError(f"Playwright left no browser in {browsers}")


def _unpacked_environment() -> dict[str, str]:
    # With no font, Chromium lays out no text.
    fonts = HOME / "fonts.conf"
    fonts.write_text(
        '<fontconfig><dir prefix="relative">usr/share/fonts</dir>'
        '<cachedir prefix="xdg">fontconfig</cachedir></fontconfig>\n'
    )
    # libpulse looks for its other half only where that would be installed.
    libraries = [apt.library_path(HOME), *map(str, HOME.glob("usr/lib/*/pulseaudio"))]
    return {"FONTCONFIG_FILE": str(fonts), "LD_LIBRARY_PATH": os.pathsep.join(libraries)}
