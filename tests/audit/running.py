"""Runs `cardclash` in this process, which spares each call a second of imports."""

import json
import os
from pathlib import Path

from typer.testing import CliRunner

from cardclash_cli.main import build_app
from cardclash_stack.launch import setting_variables

SAMPLES = Path(__file__).parent.parent / "log" / "samples"
LATE_PICK = SAMPLES / "v1-late-pick.jsonl"

_APP = build_app()


class Commands:
    def __init__(self, **settings):
        self.settings = settings

    def but(self, **settings):
        return Commands(**self.settings | settings)

    def invoke(self, *arguments):
        cleared = {name: None for name in os.environ if name.startswith("CARDCLASH_")}
        environment = cleared | setting_variables(self.settings)
        return CliRunner().invoke(
            _APP, [*map(str, arguments)], env=environment, catch_exceptions=False
        )

    def run(self, *arguments, code=0):
        result = self.invoke(*arguments)
        assert result.exit_code == code, result.output
        return result

    def text(self, *arguments, code=0):
        return self.run(*arguments, code=code).stdout

    def json(self, *arguments, code=0):
        return json.loads(self.text(*arguments, "--json", code=code))

    def refusal(self, *arguments):
        """The one line with which a wrong call ends."""
        result = self.run(*arguments, code=2)
        [line] = result.stderr.splitlines()
        assert result.stdout == ""
        return line


offline = Commands(data_dir="/nonexistent")
