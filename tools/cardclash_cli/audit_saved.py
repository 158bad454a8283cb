"""`cardclash audit verify-receipt`: checks what a player saved."""

from pathlib import Path
from typing import Annotated

import typer

from cardclash_cli import admin_options as options
from cardclash_cli.admin_access import reporting_bad_input
from cardclash_cli.admin_output import print_lines
from cardclash_cli.audit_seals import KeysOption, read_keys
from cardclash_cli.output import FAILED_CHECK, print_json


def verify_receipt(
    file: Annotated[str, typer.Argument(metavar="FILE", help="From the page or the SDK.")],
    keys: KeysOption = None,
    export: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also write the log, for `audit replay`.")
    ] = None,
    as_json: options.AsJson = False,
) -> None:
    """Check, offline, the receipt and log that a player saved."""
    from cardclash_audit import saved_match
    from cardclash_audit.files import writing
    from cardclash_log.export import export_one, match_lines

    with reporting_bad_input():
        saved = saved_match.read_saved(file)
        verdict = saved_match.check_saved(saved, read_keys(keys))
        if export:
            with writing(export) as out:
                out.write(export_one(match_lines(saved.match_id, saved.events)))
    if as_json:
        print_json(verdict.as_json())
    else:
        print_lines(verdict.lines())
    if verdict.problems:
        raise typer.Exit(FAILED_CHECK)
