"""pip, for a Debian or Ubuntu whose Python came without it. It only has to install uv."""

import os
import sys

from cardclash_stack import apt
from cardclash_stack.errors import StackError
from toolbox.folder import TOOLS, say, write_launcher

COMMAND = "unpacked-pip"
HOME = TOOLS / "pip"
# Older pips need distutils, which Debian packages apart. Importing setuptools supplies its copy.
_RUN_PIP = "import runpy, setuptools; runpy.run_module('pip', run_name='__main__')"


def install() -> None:
    if not apt.is_available():
        raise StackError("only Debian's and Ubuntu's can be unpacked")
    apt.unpack(HOME, ["python3-pip-whl", "python3-setuptools-whl"], say)
    wheels = os.pathsep.join(map(str, HOME.glob("usr/share/python-wheels/*.whl")))
    variables = {"PYTHONPATH": wheels, "SETUPTOOLS_USE_DISTUTILS": "local"}
    write_launcher(COMMAND, variables, sys.executable, "-W", "ignore", "-c", _RUN_PIP)
